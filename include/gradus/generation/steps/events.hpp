#pragma once

/// A step that keeps state for each row may have any of these members, whose calls chains pass on:
/// - `start(context)`: before the first call, with one row for each prompt.
/// - `accept(context)`: after a token was appended to every row.
/// - `reorder(parents)`: row i is now what row `parents[i]` was. Parents may repeat.
/// - `truncate(lengths)`: the rows were cut back to these lengths.
///
/// The first two may take `sequences<cpu>` on any device, as a step for `per_row` does.

#include <functional>
#include <span>
#include <type_traits>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>

#include <gradus/generation/model/queries.hpp>

namespace gradus::detail {

template <class Step, class Device>
concept takes_start = requires(Step& step, const sequences<Device>& context) { step.start(context); };

template <class Step, class Device>
concept takes_accept = requires(Step& step, const sequences<Device>& context) { step.accept(context); };

/// A member that has an event's name, and cannot take it, would never be called. And a step that follows its rows'
/// tokens would lose track of them without `reorder`, as soon as one row of a batch ends.
template <class Step, class Device>
concept handles_its_events =
    (takes_start<Step, Device> || takes_start<Step, cpu> || !requires { &Step::start; }) &&
    (takes_accept<Step, Device> || takes_accept<Step, cpu> ? reorderable<Step> : !requires { &Step::accept; }) &&
    handles_row_changes<Step>;

template <class Step, class Device>
using event_mistake =
    unless<handles_its_events<std::remove_reference_t<std::unwrap_reference_t<Step>>, Device>, wrong_step_member<Step>>;

/// A step, or the one that `std::ref` refers to.
template <class Step>
std::unwrap_reference_t<Step>& unwrapped(Step& step) {
  return step;
}

template <class Step, class Device>
void notify_start(Step& step, const sequences<Device>& context) {
  if constexpr (takes_start<decltype(unwrapped(step)), Device>) {
    unwrapped(step).start(context);
  } else if constexpr (takes_start<decltype(unwrapped(step)), cpu>) {
    unwrapped(step).start(to<cpu>(context));
  }
}

template <class Step, class Device>
void notify_accept(Step& step, const sequences<Device>& context) {
  if constexpr (takes_accept<decltype(unwrapped(step)), Device>) {
    unwrapped(step).accept(context);
  } else if constexpr (takes_accept<decltype(unwrapped(step)), cpu>) {
    unwrapped(step).accept(to<cpu>(context));
  }
}

template <class Step>
void notify_reorder(Step& step, std::span<const index_t> parents) {
  if constexpr (reorderable<decltype(unwrapped(step))>) unwrapped(step).reorder(parents);
}

template <class Step>
void notify_truncate(Step& step, std::span<const index_t> lengths) {
  if constexpr (truncatable<decltype(unwrapped(step))>) unwrapped(step).truncate(lengths);
}

namespace exposed {

/// What steps that hold other steps share: they pass the four events on to each that takes them.
template <class Self>
struct forwards_events {
  /// Tells each step that a loop begins.
  template <class Device>
  void start(const sequences<Device>& context) {
    each([&](auto& step) { notify_start(step, context); });
  }

  /// Tells each step that every row has a new token.
  template <class Device>
  void accept(const sequences<Device>& context) {
    each([&](auto& step) { notify_accept(step, context); });
  }

  /// Tells each step that row i is now what row `parents[i]` was.
  void reorder(std::span<const index_t> parents) {
    each([&](auto& step) { notify_reorder(step, parents); });
  }

  /// Tells each step that the rows were cut back.
  void truncate(std::span<const index_t> lengths) {
    each([&](auto& step) { notify_truncate(step, lengths); });
  }

 private:
  /// The core of `Self` is a Hana tuple of steps.
  void each(const auto& visit) { hana::for_each(core_of(static_cast<Self&>(*this)), visit); }
};

}  // namespace exposed

using exposed::forwards_events;

}  // namespace gradus::detail
