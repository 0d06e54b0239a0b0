#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/model/queries.hpp>

namespace gradus {
namespace detail {

/// A function from a `token_matrix` to logits, [batch, seq, vocab] or [batch, vocab].
template <class Function, class Device = cpu>
concept logits_function = any_tensor<std::invoke_result_t<const Function&, token_matrix<Device>>>;

namespace exposed {

/// What `model_from` gives: a model made of a function that keeps no state.
template <class Function, known_device Device>
class function_model {
 public:
  using device_type = Device;                                            ///< Where it runs.
  using input = model_input<sequences<Device>>;                          ///< What it is called on.
  using output = model_output<logit_tensor<Device>, sequences<Device>>;  ///< What it gives.

  /// \private
  function_model(Function function, special_token_ids special, std::optional<index_t> position_limit)
      : function_(std::move(function)), special_(std::move(special)), position_limit_(position_limit) {}

  /// Those that `model_from` was given.
  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return special_; }

  /// The longest row that it reads, if there is a limit.
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return position_limit_; }

  /// The input of the first step.
  /// \throws invalid_argument if a prompt is empty, or has a payload, which the function could not read.
  [[nodiscard]] input start(const sequences<Device>& prompts) const {
    require_tokens(prompts);
    if (prompts.has_payloads()) fail(failure_code::invalid_argument, "model_from: a prompt takes no payload");
    return {prompts};
  }

  /// The logits at each row's last position.
  /// \throws limit_exceeded if a row is past the position limit.
  /// \throws shape_mismatch if the function's logits have the wrong shape.
  output operator()(input in) const { return read(std::move(in), 1); }

  /// The same at several positions, to check a guess or score a text in one call.
  /// \throws invalid_argument if a row has fewer tokens than `options.positions`, or that is not positive.
  output operator()(input in, const forward_options& options) const
    requires(logits_function<Function, Device> &&
             static_rank<std::invoke_result_t<const Function&, token_matrix<Device>>> != 2)
  {
    return read(std::move(in), options.positions);
  }

 private:
  [[nodiscard]] output read(input in, index_t positions) const {
    const sequences<Device>& rows = in.tokens;
    array logits = array_of(logit_tensor<Device>());
    const std::vector<index_t> lengths = readable_lengths(rows, position_limit_, special_.eos);
    std::vector<bool> done(static_cast<std::size_t>(rows.size()));
    for (index_t first = 0; first < rows.size(); ++first) {
      if (done[first]) continue;
      if (positions < 1 || positions > lengths[first]) {
        fail(failure_code::invalid_argument, "model: logits at ", positions, " positions are asked for, but row ",
             first, " has ", lengths[first], " tokens");
      }
      std::vector<index_t> group;
      for (index_t row = first; row < rows.size(); ++row) {
        if (lengths[row] != lengths[first]) continue;
        group.push_back(row);
        done[row] = true;
      }
      // The function may give fewer positions than it is shown. It is then shown shorter rows for the others.
      for (index_t missing = positions; missing > 0;) {
        const array part = call(rows, group, lengths[first] - (positions - missing), missing);
        if (first == 0 && missing == positions)
          logits = allocate(dtype::f32, Device::id, {rows.size(), positions, part.sizes[2]});
        missing -= part.sizes[1];
        scatter(part, group, narrowed(logits, 1, missing, part.sizes[1]));
      }
    }
    return {wrap<logit_tensor<Device>>(std::move(logits)), std::move(in.tokens)};
  }

  /// The logits of up to `positions` last positions, for the first `length` tokens of some rows.
  [[nodiscard]] array call(const sequences<Device>& rows, std::span<const index_t> group, index_t length,
                           index_t positions) const {
    auto [tokens, out] = uninitialised<token_matrix<Device>>({group.size(), length});
    for (const context_view all = view_of(rows); const index_t row : group) {
      copy_within(Device::id, std::exchange(out, out + length), all.ids + row * all.stride,
                  length * index_t{sizeof(token_id)});
    }
    if constexpr (logits_function<Function, Device>) {
      const array logits = array_of(function_(std::move(tokens)));
      const auto last = last_position<Device>("model function", logits);
      if (logits.rank() == 2) return with_axis(array_of(last), 1);
      const index_t kept = std::min(positions, logits.sizes[1]);
      return narrowed(logits, 1, logits.sizes[1] - kept, kept);
    } else {
      return {};  // `model_from` has reported it.
    }
  }

  static void scatter(const array& part, std::span<const index_t> group, const array& logits) {
    if (part.sizes != extents{group.size(), logits.sizes[1], logits.sizes[2]}) {
      fail(failure_code::shape_mismatch, "model function: expected logits for ", group.size(), " rows and ",
           logits.sizes[2], " tokens, but got ", extents{part.sizes[0], part.sizes[2]});
    }
    for (index_t i = 0; i < std::ssize(group); ++i) {
      copy_into<float, Device>(narrowed(logits, 0, group[i], 1), narrowed(part, 0, i, 1));
    }
  }

  Function function_;
  special_token_ids special_;
  std::optional<index_t> position_limit_;
};

}  // namespace exposed
}  // namespace detail

/// Makes a model of a function from tokens [batch, seq] to logits, [batch, seq, vocab] or [batch, vocab]. The function
/// never sees padding: it is called once for each length among the rows, with those rows whole and contiguous.
template <known_device Device = cpu, class Function>
detail::exposed::function_model<Function, Device> model_from(Function function, special_token_ids special = {},
                                                             std::optional<index_t> position_limit = {}) {
  if constexpr (detail::logits_function<Function, Device>) {
    using logits = std::invoke_result_t<const Function&, token_matrix<Device>>;
    static_assert(sizeof(detail::learning_mistake<detail::expected_logits<logits, Device>, logits>));
  } else {
    static_assert(sizeof(not_a_logits_function<Function>));
  }
  return {std::move(function), std::move(special), position_limit};
}

}  // namespace gradus
