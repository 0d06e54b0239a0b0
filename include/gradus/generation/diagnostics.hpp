#pragma once

// The mistakes of a decoding loop, reported as those of types/diagnostics.hpp are.

#include <gradus/types/diagnostics.hpp>

namespace gradus {

template <class State, class Next>
struct state_type_changes {
  static_assert(detail::holds<State>,
                "gradus: a step must give back the type of its state, or one that knows more; if a size grows, make it "
                "dynamic");
};

template <class Callable, class... Arguments>
struct not_a_decoding_step {
  static_assert(detail::holds<Callable>,
                "gradus: decode needs a callable from the two states to a std::pair of the next ones (in a "
                "std::optional if there is no condition)");
};

template <class Callable, class... Arguments>
struct not_a_loop_condition {
  static_assert(detail::holds<Callable>, "gradus: a loop condition is a callable from the two states to bool");
};

template <class Value>
struct must_be_moved {
  static_assert(detail::holds<Value>, "gradus: a model's input or output owns its cache; pass it with std::move");
};

template <class Callable>
struct not_a_logits_function {
  static_assert(
      detail::holds<Callable>,
      "gradus: a model function can be called as const, takes tokens [batch, seq] and gives a tensor of logits");
};

template <class Model>
struct not_a_model {
  static_assert(detail::holds<Model>,
                "gradus: a model has const members start(prompts), operator()(input) and special_tokens() for the "
                "prompts' device; wrap a plain function with model_from");
};

template <class Callable>
struct not_a_processor {
  static_assert(detail::holds<Callable>,
                "gradus: a processor takes (context, scores) and gives scores or a float tensor; "
                "per_row makes one of (sequence_view, std::span<float>)");
};

template <class Callable>
struct not_a_selector {
  static_assert(detail::holds<Callable>,
                "gradus: a selector takes (context, scores) and gives int32 tokens [batch]; "
                "a chain must end with one, and not be const");
};

template <class Callable>
struct not_a_stop {
  static_assert(detail::holds<Callable>, "gradus: a stop takes (context) and gives bool or finish reasons [batch]");
};

template <class Callable>
struct not_a_strategy {
  static_assert(detail::holds<Callable>, "gradus: a strategy takes (context, scores) and gives a continuation");
};

template <class Callable>
struct result_is_dropped {
  static_assert(detail::holds<Callable>, "gradus: a function for per_row edits its span in place, and gives nothing");
};

template <class Step>
struct wrong_step_member {
  static_assert(detail::holds<Step>,
                "gradus: start and accept take const sequences<Device>&, reorder and truncate take "
                "std::span<const index_t>, and a step with accept needs reorder");
};

namespace detail {

template <class Given>
using move_mistake =
    unless<std::is_constructible_v<std::remove_cvref_t<Given>, Given>, must_be_moved<std::remove_cvref_t<Given>>>;

/// What lets a function go on compiling after `must_be_moved`, so that it gives no second error.
template <class Value>
Value&& moved_anyway(const Value& value) {
  return static_cast<Value&&>(const_cast<Value&>(value));
}

/// An argument as a parameter by value would take it.
template <class Given>
std::remove_cvref_t<Given> taken(Given&& given) {
  if constexpr (no_mistake<move_mistake<Given>>) {
    return static_cast<Given&&>(given);
  } else {
    return moved_anyway(given);
  }
}

}  // namespace detail
}  // namespace gradus
