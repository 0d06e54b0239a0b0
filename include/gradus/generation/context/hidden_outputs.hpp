#pragma once

// A model's hidden states reach steps and strategies with its scores.

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/scores.hpp>
#include <gradus/generation/model/concepts.hpp>

namespace gradus {

/// Which hidden states to keep.
struct hidden_request {
  bool hidden_states = false;      ///< The embeddings, and each layer's output.
  bool last_hidden_state = false;  ///< The last layer's output after the final norm.
  bool whole_prompt = false;  ///< At the first step they cover every position of the prompt, and not only the last.

  /// Whether it asks for either.
  [[nodiscard]] bool any() const noexcept { return hidden_states || last_hidden_state; }

  /// All that either asks for.
  friend hidden_request operator|(hidden_request a, hidden_request b) noexcept {
    return {a.hidden_states || b.hidden_states, a.last_hidden_state || b.last_hidden_state,
            a.whole_prompt || b.whole_prompt};
  }
};

/// Each tensor ends with the newest position of every row. A row with fewer positions repeats its first before them.
template <known_device Device = cpu>
struct hidden_outputs {
  std::vector<hidden_tensor<Device>> hidden_states{};  ///< The embeddings, and each layer's output.
  hidden_tensor<Device> last_hidden_state{};           ///< The last of those after the final norm.
  std::function<logit_tensor<Device>(const hidden_tensor<Device>&)> head{};     ///< The final norm, and then `unembed`.
  std::function<logit_tensor<Device>(const hidden_tensor<Device>&)> unembed{};  ///< The projection to the vocabulary.
};

namespace detail {

/// The call that gives `hidden` at the positions of its logits.
inline forward_options keeping(const hidden_request& hidden) {
  return {.hidden_states = hidden.hidden_states, .last_hidden_state = hidden.last_hidden_state};
}

/// Calls `visit` with each hidden tensor that a model's state holds.
template <class State>
void for_each_hidden(State& state, const auto& visit) {
  if constexpr (requires { array_of(state.hidden_states.front()); }) {
    for (auto& layer : state.hidden_states) visit(layer);
  }
  if constexpr (requires { array_of(state.last_hidden_state); }) {
    if (state.last_hidden_state.element_count() > 0) visit(state.last_hidden_state);
  }
}

template <class Device, class State>
void copy_hidden(const State& state, std::vector<hidden_tensor<Device>>& layers, hidden_tensor<Device>& last) {
  if constexpr (requires { layers.emplace_back(state.hidden_states.front()); })
    layers.assign(state.hidden_states.begin(), state.hidden_states.end());
  if constexpr (requires { last = state.last_hidden_state; }) last = state.last_hidden_state;
}

enum class projection { head, unembed };

template <class Device, class Model>
logit_tensor<Device> project(const Model& model, const hidden_tensor<Device>& x, projection which) {
  if constexpr (requires { logit_tensor<Device>(model.head(x)); }) {
    if (which == projection::head) return model.head(x);
  }
  if constexpr (requires { logit_tensor<Device>(model.unembed(x)); }) {
    if (which == projection::unembed) return model.unembed(x);
  }
  fail(failure_code::unsupported, "hidden states: the model has no member ",
       which == projection::head ? "head" : "unembed");
}

}  // namespace detail

/// The scores in a model's output, with the hidden states that its state holds. The model must outlive them.
template <class Model, class Logits, class Device, class State>
scores<Device> scores_of(const Model& model, const model_output<Logits, sequences<Device>, State>& output) {
  using namespace detail;
  scores<Device> result(output.logits);
  hidden_outputs<Device> hidden;
  copy_hidden<Device>(output.state, hidden.hidden_states, hidden.last_hidden_state);
  if (hidden.hidden_states.empty() && hidden.last_hidden_state.element_count() == 0) return result;
  hidden.head = [&model](const hidden_tensor<Device>& x) { return project<Device>(model, x, projection::head); };
  hidden.unembed = [&model](const hidden_tensor<Device>& x) { return project<Device>(model, x, projection::unembed); };
  core_of(result).hidden = std::make_shared<hidden_outputs<Device>>(std::move(hidden));
  return result;
}

/// Row i of the result, and of its hidden states, is row `rows[i]` of `all`.
template <class Device>
scores<Device> select_rows(const scores<Device>& all, std::span<const index_t> rows) {
  scores<Device> result(index_select<axis::batch>(all.dense(), rows));
  if (!detail::core_of(all).hidden) return result;
  auto hidden = std::make_shared<hidden_outputs<Device>>(all.hidden());
  for (hidden_tensor<Device>& layer : hidden->hidden_states) layer = index_select<axis::batch>(layer, rows);
  if (auto& last = hidden->last_hidden_state; last.element_count() > 0) last = index_select<axis::batch>(last, rows);
  detail::core_of(result).hidden = std::move(hidden);
  return result;
}

}  // namespace gradus
