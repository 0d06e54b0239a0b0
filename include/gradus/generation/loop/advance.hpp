#pragma once

// The rest of a step, once the model has given its logits, for any selector and stop.

#include <cstdint>
#include <utility>

#include <gradus/generation/loop/unfinished.hpp>
#include <gradus/generation/steps/stops.hpp>

namespace gradus {
namespace detail {

/// Appends the tokens, tells the steps, and asks the stop.
template <class Device, class Stop, class... Steps>
finish_reasons<Device> append_and_check_stops(sequences<Device>& context, const per_batch<token_id, Device>& tokens,
                                              Stop& stop, Steps&... steps) {
  context.append(tokens);
  (notify_accept(steps, context), ...);
  notify_accept(stop, context);
  return reasons_from(stop, context);
}

}  // namespace detail

/// What a step of `decode` gives: the next input, with the tokens that `choose` selects, and the mask less the rows
/// that end now, at an end token or by `stop`. Finished rows get padding. The steps are given `start` while nothing is
/// generated yet, and `accept` after each token.
template <detail::given_output Output, any_tensor Unfinished, class Selector, class Stop = const stop_at_eos>
auto advance(Output&& given, const Unfinished& unfinished, const special_token_ids& special, Selector& choose,
             Stop& stop = stop_at_eos({})) {
  using namespace detail;
  using Device = typename decltype(given.tokens)::device_type;
  using mask = per_batch<bool, Device>;
  using mistake = first_mistake<move_mistake<Output>, selector_mistake<Selector, Device>,
                                event_mistake<Selector, Device>, event_mistake<Stop, Device>>;
  static_assert(sizeof(mistake));
  auto output = taken(std::forward<Output>(given));
  mask remaining = checked_as<mask>("advance", unfinished);
  if constexpr (no_mistake<mistake>) {
    sequences<Device>& context = output.tokens;
    if (context.size() > 0 && context.generated_count(0) == 0) {
      notify_start(choose, context);
      notify_start(stop, context);
    }
    core_of(context).set_ended(cast<std::uint8_t>(!remaining));
    const auto chosen =
        checked_as<per_batch<token_id, Device>>("advance", choose(context, scores<Device>(output.logits)));
    const auto next = apply_unfinished_sequences(special.pad, remaining, chosen);
    const finish_reasons<Device> reasons = append_and_check_stops(context, next, stop, choose);
    remaining = update_unfinished_sequences(special.eos, next, remaining) && reasons == 0;
  }
  return std::pair{model_input{std::move(output.tokens), std::move(output.state)}, remaining};
}

}  // namespace gradus
