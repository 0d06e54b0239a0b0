#pragma once

// How the library uses the abilities that a model may have, and what it does without them.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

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

/// A state that can keep a static shape specialises this. Between `reserve` and `release`, each call of the model reads
/// one new token of every row, and asks nothing of the host. `follow` is `reorder` by parents in the device's memory.
template <class State>
struct static_shape_support {
  static constexpr bool supported = false;

  static bool reserved(const State& /*state*/) { return false; }
  static void reserve(State& /*state*/, const auto& /*rows*/, const static_reservation& /*room*/) {}
  static void follow(State& /*state*/, const auto& /*rows*/, const std::int32_t* /*parents*/) {}
  static void release(State& /*state*/, const auto& /*rows*/) {}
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
    restart(model, input);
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

/// How much of each row a model with `limit` positions reads. A loop may go on padding a row that has ended, and nobody
/// heeds that row's logits, so it is cut at the limit. For any other row, passing the limit is a failure.
template <class Device>
std::vector<index_t> readable_lengths(const sequences<Device>& rows, std::optional<index_t> limit,
                                      std::span<const token_id> eos) {
  std::vector<index_t> lengths(static_cast<std::size_t>(rows.size()));
  for (index_t row = 0; row < rows.size(); ++row) lengths[row] = std::min(rows.length(row), limit.value_or(no_limit));
  if (core_of(rows).longest() <= limit.value_or(no_limit)) return lengths;
  const auto& on_host = host_rows(rows);
  for (index_t row = 0; row < rows.size(); ++row) {
    const std::span<const token_id> generated = on_host[row].generated;
    const bool ended =
        view_of(on_host).states[row].ended != 0 ||
        std::find_first_of(generated.begin(), generated.end(), eos.begin(), eos.end()) != generated.end();
    if (lengths[row] < rows.length(row) && !ended) fail_past_limit(rows.length(row), lengths[row]);
  }
  return lengths;
}

template <class Device>
void require_tokens(const sequences<Device>& rows) {
  for (index_t row = 0; row < rows.size(); ++row) {
    if (rows.length(row) == 0)
      fail(failure_code::invalid_argument, "prompt ", rows.prompt_index(row), " has no tokens");
  }
}

}  // namespace gradus::detail
