#pragma once

// How the library uses the abilities that a model may have, and what it does without them.

#include <concepts>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <gradus/generation/model/concepts.hpp>

namespace gradus::detail {

inline constexpr index_t no_limit = std::numeric_limits<index_t>::max();

template <class Model>
struct model_device {
  using type = cpu;
};

template <class Model>
  requires known_device<typename Model::device_type>
struct model_device<Model> {
  using type = typename Model::device_type;
};

template <class Model>
using device_of_model = typename model_device<Model>::type;

/// How many tokens the model can read, if it says so.
template <class Model>
std::optional<index_t> position_limit(const Model& model) {
  if constexpr (requires { model.position_limit(); }) return model.position_limit();
  return std::nullopt;
}

/// The model's last position still gives a token.
template <class Model>
index_t longest_row(const Model& model) {
  return position_limit(model).value_or(no_limit - 1) + 1;
}

template <class Model>
bool has_encoder(const Model& model) {
  if constexpr (requires { model.config().is_encoder_decoder; }) return model.config().is_encoder_decoder;
  return false;
}

/// A state whose rows can be kept, and serve as the start of others.
template <class State>
concept resumable_state = truncatable<State> && reorderable<State> && requires(const State& state) {
  { state.fork() } -> std::same_as<State>;
};

/// The steps of a static shape that a model's state is to make room for.
struct static_reservation {
  index_t steps;
  index_t limit;  ///< The model's positions. A row that has ended may grow past them.
  bool reread;    ///< Whether each step reads the rows whole.
  bool retain;    ///< Whether the memory is to be kept for later calls.
};

/// A state that can keep a static shape specialises this, with `reserve(state, rows, room)`, `release(state, rows)` and
/// `follow(state, rows, parents)`. Between the first two, each call of the model reads one new token of every row, and
/// asks nothing of the host. `follow` is `reorder` by parents that are in the device's memory.
template <class State>
struct static_shape_support {
  static constexpr bool supported = false;
};

/// The model's vocabulary size, or if it does not say, a bound on every token id.
template <class Model>
index_t vocabulary_bound(const Model& model) {
  if constexpr (requires { model.config().vocab_size; }) return model.config().vocab_size;
  return std::numeric_limits<token_id>::max();
}

/// Makes the model read each row again from `lengths[row]` on.
template <class Model, class Input>
void rewind(const Model& model, Input& input, std::span<const index_t> lengths) {
  if constexpr (truncatable<decltype(input.state)>) {
    input.state.truncate(lengths);
  } else {
    input.state = model.start(input.tokens.prompts()).state;
  }
}

template <class Model, class Input>
auto forward(const Model& model, Input input, const forward_options& options) {
  if constexpr (std::invocable<const Model&, Input, const forward_options&>) {
    return model(std::move(input), options);
  } else {
    return model(std::move(input));
  }
}

[[noreturn]] inline void fail_past_limit(index_t length, index_t limit) {
  fail(failure_code::limit_exceeded, "a row has ", length, " tokens, but the model has only ", limit, " positions");
}

template <class Device>
void require_tokens(const sequences<Device>& rows) {
  for (index_t row = 0; row < rows.size(); ++row) {
    if (rows.length(row) == 0)
      fail(failure_code::invalid_argument, "prompt ", rows.prompt_index(row), " has no tokens");
  }
}

}  // namespace gradus::detail
