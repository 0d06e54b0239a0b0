#pragma once

#include <functional>
#include <span>
#include <vector>

#include <gradus/generation/context/hidden_outputs.hpp>
#include <gradus/generation/steps/any_step.hpp>

namespace gradus {

/// What a drafter is told.
template <known_device Device = cpu>
struct draft_request {
  const sequences<Device>& context;    ///< The one row to guess for. From one request to the next it only grows.
  const any_selector<Device>& choose;  ///< The call's processors and selector. A copy draws with the same noise.
  std::span<const token_id> eos;       ///< The tokens that end the row.
  index_t most;                        ///< The longest guess that is of use. At least 1.
  hidden_request hidden{};             ///< What `choose` reads of `scores::hidden()`.
};

/// A drafter: a function that guesses the tokens that come next. It may guess none.
template <known_device Device = cpu>
using any_drafter = std::function<std::vector<token_id>(const draft_request<Device>&)>;

namespace detail {

template <class Device>
void append_all(sequences<Device>& row, std::span<const token_id> ids) {
  for (const token_id id : ids) row.append(full<per_batch<token_id, Device>>({1}, id));
}

}  // namespace detail
}  // namespace gradus
