#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/generation/speculation/drafter.hpp>
#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/generation/strategies/strategy_steps.hpp>

namespace gradus {

/// Makes the strategy of one call, from the steps that its options and other hooks come to.
template <known_device Device = cpu>
using strategy_maker = std::function<any_strategy<Device>(strategy_steps<Device>)>;

/// Your own steps and callbacks, which a call of `generate` takes beside its options.
template <known_device Device = cpu>
struct generation_hooks {
  any_processor<Device> processor{};  ///< Runs after the options' constraints, and before temperature and the filters.
  any_processor<Device> after_filters{};           ///< Runs after temperature and the filters.
  std::optional<any_selector<Device>> selector{};  ///< Chooses each token, in place of the greedy choice or the draw.
  any_stop<Device> stop{};                         ///< Ends rows, beside the stops of the options.
  std::function<void(const streamed_token&)> on_token{};  ///< Gets each token as soon as it is certain.
  std::stop_token cancel{};           ///< Ends the call at the next step or chunk of the prompt, with what there is.
  gradus::vocabulary vocabulary{};    ///< Needed by `stop_strings` and by the breakers of DRY.
  any_drafter<Device> draft{};        ///< Asked whenever the call has a single row left, unless its strategy branches.
  strategy_maker<Device> strategy{};  ///< In place of the one that the options would choose.
  hidden_request hidden{};            ///< What the steps above read of `scores::hidden()`.
  std::vector<prompt_payload> payloads{};  ///< None, or one for each prompt: see `sequences::with_payloads`.
};

}  // namespace gradus
