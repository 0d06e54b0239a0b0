#pragma once

// What a decoding loop asks of a model, and the abilities that a model may add.

#include <concepts>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/generation/diagnostics.hpp>

namespace gradus {

/// The tokens that end and pad a model's rows.
struct special_token_ids {
  std::vector<token_id> eos{};  ///< Any of these ends a row.
  token_id pad = 0;             ///< What follows the end.
};

/// The state of a model that keeps none.
struct no_state {
  /// Does nothing.
  void reorder(std::span<const index_t> /*parents*/) {}

  /// Does nothing.
  void truncate(std::span<const index_t> /*lengths*/) {}
};

/// What a model is called on: the decoder's tokens so far, and all that it carries from step to step.
template <class Tokens, class State = no_state>
struct model_input {
  static_assert(!known_device<Tokens>, "gradus: the tokens of a model_input are sequences<Device>, not a device");

  Tokens tokens;  ///< The rows, as `sequences`.
  State state{};  ///< Such as an encoder's output and a cache.

  /// Converts to a type that knows less, as a tensor does.
  template <class OtherTokens, class OtherState>
    requires std::convertible_to<Tokens, OtherTokens> && std::convertible_to<State, OtherState>
  operator model_input<OtherTokens, OtherState>() && {
    return {std::move(tokens), std::move(state)};
  }
};

/// What a model gives: its logits, and its input for the next step to build on.
template <class Logits, class Tokens, class State = no_state>
struct model_output {
  Logits logits;  ///< [batch, seq, vocab] or [batch, vocab].
  Tokens tokens;  ///< The rows that were read.
  State state{};  ///< The state after reading them.
};

template <class Tokens>
model_input(Tokens) -> model_input<Tokens>;
template <class Tokens, class State>
model_input(Tokens, State) -> model_input<Tokens, State>;
template <class Logits, class Tokens>
model_output(Logits, Tokens) -> model_output<Logits, Tokens>;
template <class Logits, class Tokens, class State>
model_output(Logits, Tokens, State) -> model_output<Logits, Tokens, State>;

namespace detail {

template <class X>
inline constexpr bool is_model_output = false;
template <class Logits, class Tokens, class State>
inline constexpr bool is_model_output<model_output<Logits, Tokens, State>> = true;

/// Functions take an output by reference and then by `taken`, so that they can say when it has to be moved.
template <class Given>
concept given_output = is_model_output<std::remove_cvref_t<Given>>;

}  // namespace detail

/// The optional second argument of a model's call.
struct forward_options {
  index_t positions = 1;           ///< How many of the last positions get logits. All of them must be new to the model.
  bool hidden_states = false;      ///< Whether to keep each layer's output at those positions.
  bool last_hidden_state = false;  ///< Whether to keep the last layer's after the final norm.
  bool hidden_for_all_new_tokens = false;  ///< Whether both cover all that the call reads, aligned at the rows' ends.
  std::stop_token cancel{};  ///< Checked between the chunks of a long prompt. The call then throws `cancelled`.
};

/// The type of a model's input, which its `start` gives.
template <class Model, class Device = cpu>
using input_of = decltype(std::declval<const Model&>().start(std::declval<const sequences<Device>&>()));

/// A model that a loop can run. `special_tokens()` gives its `special_token_ids`, and `start(prompts)` a `model_input`.
/// Calling the model on one reads the tokens that its state has not seen, and gives a `model_output` with logits
/// [batch, seq, vocab] or [batch, vocab].
template <class Model, class Device = cpu>
concept language_model = requires(const Model& model, input_of<Model, Device> input) {
  { model.special_tokens() } -> std::convertible_to<special_token_ids>;
  requires std::same_as<decltype(input.tokens), sequences<Device>>;
  requires any_tensor<decltype(model(std::move(input)).logits)>;
  input = {model(std::move(input)).tokens, model(std::move(input)).state};
};

/// A model that takes `forward_options`.
template <class Model, class Device = cpu>
concept multi_position_model =
    language_model<Model, Device> && std::invocable<const Model&, input_of<Model, Device>, const forward_options&>;

/// One of several independent inputs that a model reads at once.
template <class Input>
struct joint_call {
  /// The input, whose state is replaced by the new one. If the model throws, that state is of no more use.
  Input* input;
  index_t positions = 1;  ///< As in `forward_options`.
};

/// A model that reads several inputs in one pass over its weights, as continuous batching needs. `read_together` gives
/// each the logits [batch, positions, vocab] that it would get alone. An overload that also takes `forward_options`
/// leaves the hidden states that those ask for in every state.
template <class Model, class Device = cpu>
concept batching_model = language_model<Model, Device> &&
                         requires(const Model& model, std::span<const joint_call<input_of<Model, Device>>> calls) {
                           { model.read_together(calls)[0] } -> std::convertible_to<logit_tensor<Device>>;
                         };

/// A state or a step that can follow beams. After `reorder(parents)`, row i is what row `parents[i]` was.
template <class T>
concept reorderable = requires(T& x, std::span<const index_t> parents) { x.reorder(parents); };

/// A state or a step that can forget its latest tokens. After `truncate(lengths)`, row i holds at most `lengths[i]`.
template <class T>
concept truncatable = requires(T& x, std::span<const index_t> lengths) { x.truncate(lengths); };

/// A model that checks a guess in one call, and can forget the part of it that was wrong.
template <class Model, class Device = cpu>
concept verifying_model = multi_position_model<Model, Device> && truncatable<decltype(input_of<Model, Device>::state)>;

namespace detail {

/// False where a member has one of the two names, and would never be called.
template <class T>
concept handles_row_changes =
    (reorderable<T> || !requires { &T::reorder; }) && (truncatable<T> || !requires { &T::truncate; });

template <class Input>
using row_changes_mistake =
    unless<handles_row_changes<decltype(Input::state)>, wrong_step_member<decltype(Input::state)>>;

template <class Model, class Input>
void restart(const Model& model, Input& input) {
  if constexpr (requires { model.start(input.tokens, cache_options{}); }) {
    const auto& cache = core_of(input.tokens).cache;
    input.state = model.start(input.tokens.prompts(), cache ? *cache : cache_options{}).state;
  } else {
    input.state = model.start(input.tokens.prompts()).state;
  }
}

}  // namespace detail

/// Row i of `input` becomes what row `parents[i]` was. A state that cannot be reordered is started afresh.
/// \throws out_of_range if a parent is not a row.
template <class Model, class Input>
void reorder(const Model& model, Input& input, std::span<const index_t> parents) {
  static_assert(sizeof(detail::row_changes_mistake<Input>));
  input.tokens.reorder(parents);
  if constexpr (reorderable<decltype(input.state)>) {
    input.state.reorder(parents);
  } else {
    detail::restart(model, input);
  }
}

}  // namespace gradus
