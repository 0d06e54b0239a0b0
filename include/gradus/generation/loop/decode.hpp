#pragma once

// The loop itself. It knows nothing of tensors: it iterates a step over two states.

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include <gradus/generation/diagnostics.hpp>
#include <gradus/types/extents.hpp>

namespace gradus {
namespace detail {

template <class Step, class X, class S>
using offered_states = typename std::invoke_result_t<Step&, const X&, const S&>::value_type;

/// False for a step that has an error inside, to which Clang would otherwise add a second one.
template <class Step, class X, class S>
concept gives_no_pair =
    std::invocable<Step&, X, S> && !requires { typename std::invoke_result_t<Step&, X, S>::second_type; };

template <class Pair, class X, class S>
concept next_states =
    std::convertible_to<typename Pair::first_type, X> && std::convertible_to<typename Pair::second_type, S>;

template <class Pair, class X, class S>
using state_mistake = std::conditional_t<std::convertible_to<typename Pair::first_type, X>,
                                         state_type_changes<S, typename Pair::second_type>,
                                         state_type_changes<X, typename Pair::first_type>>;

/// A generic lambda is not asked. If it has an error inside, Clang would go on to say that it is no step at all.
template <class Step, class X, class S>
constexpr bool is_known_not_to_take() {
  if constexpr (std::is_class_v<Step> && !requires { &Step::operator(); }) {
    return false;
  } else {
    return !std::invocable<Step&, X, S>;
  }
}

namespace exposed {
/// The base of the library's loop conditions, through which `||` is found.
struct condition_tag {};
}  // namespace exposed

using exposed::condition_tag;

}  // namespace detail

/// A callable from the two states to the next ones, whose types forget to theirs.
template <class Step, class X, class S>
concept decoding_step = detail::next_states<std::invoke_result_t<Step&, X, S>, X, S>;

/// A callable that says whether a loop is over. It is asked once before each step.
template <class Condition, class X, class S>
concept loop_condition = std::predicate<Condition&, const X&, const S&>;

/// Applies `step` to the states until `until` holds for them, and gives the last ones. The states are moved into the
/// step, so a cache is never copied.
template <class Step, class Until, class X, class S>
std::pair<X, S> decode(Step step, Until until, X x, S s) {
  using namespace detail;
  if constexpr (!loop_condition<Until, X, S>) {
    static_assert(sizeof(not_a_loop_condition<Until, X, S>));
  } else if constexpr (is_known_not_to_take<Step, X, S>()) {
    static_assert(sizeof(not_a_decoding_step<Step, X, S>));
  } else {
    while (!until(std::as_const(x), std::as_const(s))) {
      auto next = step(std::move(x), std::move(s));
      if constexpr (gives_no_pair<Step, X, S>) {
        static_assert(sizeof(not_a_decoding_step<Step, X, S>));
      } else if constexpr (!next_states<decltype(next), X, S>) {
        static_assert(sizeof(state_mistake<decltype(next), X, S>));
      } else {
        x = X(std::move(next.first));
        s = S(std::move(next.second));
      }
    }
  }
  return {std::move(x), std::move(s)};
}

/// Applies `step` until it gives nothing, and gives the states that it declined.
template <class Step, class X, class S>
std::pair<X, S> decode(Step step, X x, S s) {
  using namespace detail;
  if constexpr (!requires { typename decltype(step(std::as_const(x), std::as_const(s)))::value_type::second_type; }) {
    static_assert(sizeof(not_a_decoding_step<Step, X, S>));
  } else if constexpr (!next_states<offered_states<Step, X, S>, X, S>) {
    static_assert(sizeof(state_mistake<offered_states<Step, X, S>, X, S>));
  } else {
    while (auto next = step(std::as_const(x), std::as_const(s))) {
      x = X(std::move(next->first));
      s = S(std::move(next->second));
    }
  }
  return {std::move(x), std::move(s)};
}

/// Holds once the loop has made this many steps.
class after_steps : detail::condition_tag {
 public:
  /// From the number of steps.
  constexpr explicit after_steps(index_t steps) : left_(steps) {}

  /// Counts a step, and says whether the loop is over.
  constexpr bool operator()(const auto& /*x*/, const auto& /*s*/) { return left_-- <= 0; }

 private:
  index_t left_;
};

namespace detail::exposed {

/// What `||` makes of two loop conditions.
template <class First, class Second>
struct either_condition : condition_tag {
  First first;    ///< It is asked first.
  Second second;  ///< It is asked unless the first holds.

  /// Whether either holds.
  template <class X, class S>
    requires loop_condition<First, X, S> && loop_condition<Second, X, S>
  constexpr bool operator()(const X& x, const S& s) {
    return first(x, s) || second(x, s);
  }
};

/// One of the two may be a lambda.
template <class First, class Second>
  requires std::is_base_of_v<condition_tag, First> || std::is_base_of_v<condition_tag, Second>
constexpr either_condition<First, Second> operator||(First first, Second second) {
  return {{}, std::move(first), std::move(second)};
}

}  // namespace detail::exposed
}  // namespace gradus
