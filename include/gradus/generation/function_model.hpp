#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/model.hpp>

namespace gradus {

/// A function from a `token_matrix` to logits, [batch, seq, vocab] or [batch, vocab].
template <class Function, class Device = cpu>
concept logits_function = any_tensor<std::invoke_result_t<const Function&, token_matrix<Device>>>;

/// A model made of a function that keeps no state. The function never sees padding: it is called once for each
/// length among the rows, with those rows whole and contiguous.
template <class Function, known_device Device>
class function_model {
 public:
  using input = model_input<sequences<Device>>;
  using output = model_output<logit_tensor<Device>, sequences<Device>>;

  function_model(Function function, special_token_ids special, std::optional<index_t> position_limit)
      : function_(std::move(function)), special_(std::move(special)), position_limit_(position_limit) {}

  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return special_; }
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return position_limit_; }

  [[nodiscard]] input start(const sequences<Device>& prompts) const {
    detail::require_tokens(prompts);
    return {prompts};
  }

  output operator()(input in) const {
    const sequences<Device>& rows = in.tokens;
    detail::array logits = detail::array_of(score_matrix<Device>());
    std::vector<bool> done(static_cast<std::size_t>(rows.size()));
    for (index_t first = 0; first < rows.size(); ++first) {
      if (done[first]) continue;
      std::vector<index_t> group;
      for (index_t row = first; row < rows.size(); ++row) {
        if (rows.length(row) == rows.length(first)) group.push_back(row);
      }
      const detail::array part = detail::array_of(call(rows, group));
      if (first == 0) logits = detail::allocate(dtype::f32, Device::id, {rows.size(), part.sizes[1]});
      if (part.sizes != extents{group.size(), logits.sizes[1]}) {
        detail::fail(failure_code::shape_mismatch, "model function: expected logits for ", group.size(), " rows and ",
                     logits.sizes[1], " tokens, but got ", part.sizes);
      }
      for (index_t i = 0; i < std::ssize(group); ++i) {
        detail::copy_into<float, Device>(detail::narrowed(logits, 0, group[i], 1), detail::narrowed(part, 0, i, 1));
        done[group[i]] = true;
      }
    }
    return {detail::wrap<logit_tensor<Device>>(detail::with_axis(std::move(logits), 1)), std::move(in.tokens)};
  }

 private:
  [[nodiscard]] score_matrix<Device> call(const sequences<Device>& rows, std::span<const index_t> group) const {
    const index_t length = rows.length(group.front());
    if (position_limit_ && length > *position_limit_) detail::fail_past_limit(length, *position_limit_);
    auto [tokens, out] = detail::uninitialised<token_matrix<Device>>({group.size(), length});
    for (const detail::context_view all = rows.view(); const index_t row : group) {
      detail::copy_within(Device::id, std::exchange(out, out + length), all.ids + row * all.stride,
                          length * index_t{sizeof(token_id)});
    }
    if constexpr (logits_function<Function, Device>) {
      return detail::last_position<Device>("model function", detail::array_of(function_(std::move(tokens))));
    } else {
      return {};  // `model_from` has reported it.
    }
  }

  Function function_;
  special_token_ids special_;
  std::optional<index_t> position_limit_;
};

template <known_device Device = cpu, class Function>
function_model<Function, Device> model_from(Function function, special_token_ids special = {},
                                            std::optional<index_t> position_limit = {}) {
  if constexpr (logits_function<Function, Device>) {
    using logits = std::invoke_result_t<const Function&, token_matrix<Device>>;
    static_assert(sizeof(detail::learning_mistake<detail::expected_logits<logits, Device>, logits>));
  } else {
    static_assert(sizeof(not_a_logits_function<Function>));
  }
  return {std::move(function), std::move(special), position_limit};
}

}  // namespace gradus
