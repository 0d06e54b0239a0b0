#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include <gradus/generation/result.hpp>
#include <gradus/generation/speculation/verification.hpp>

namespace gradus {

/// What a call of `generate` takes beside its options.
template <known_device Device = cpu>
struct generation_hooks {
  any_processor<Device> processor{};  ///< Runs after the options' constraints, and before temperature and the filters.
  std::optional<any_selector<Device>> selector{};  ///< Chooses each token, in place of the greedy choice or the draw.
  any_stop<Device> stop{};
  std::function<void(const streamed_token&)> on_token{};
  std::stop_token cancel{};         ///< Ends the call at the next step or chunk of the prompt, with what there is.
  gradus::vocabulary vocabulary{};  ///< Needed by `stop_strings`.
  any_drafter<Device> draft{};      ///< Asked whenever the call has a single row left, unless it searches beams.
};

}  // namespace gradus
