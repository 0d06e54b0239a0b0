#pragma once

#include <cstdint>
#include <utility>

#include <gradus/generation/sequences.hpp>
#include <gradus/generation/tensors.hpp>
#include <gradus/kernels/cpu/selection.hpp>
#include <gradus/kernels/portable/edits.hpp>
#include <gradus/kernels/portable/filters.hpp>
#include <gradus/tensor/scans.hpp>

namespace gradus {

/// The scores of each row's next token, on their way through a chain. A filter leaves a short list of candidates and
/// a temperature stays pending, so that a chain reads the whole vocabulary once or twice. `dense()` gives a tensor.
template <known_device Device = cpu>
class scores {
 public:
  /// From [batch, vocab], or from the last position of [batch, seq, vocab].
  template <any_tensor X>
  scores(const X& logits) {
    static_assert(sizeof(detail::learning_mistake<detail::expected_logits<X, Device>, X>));
    values_ = contiguous(detail::last_position<Device>("scores", detail::array_of(logits)));
    if (vocabulary_size() == 0) detail::fail(failure_code::shape_mismatch, "scores: the vocabulary is empty");
  }

  [[nodiscard]] index_t rows() const noexcept { return values_.sizes()[0]; }
  [[nodiscard]] index_t vocabulary_size() const noexcept { return values_.sizes()[1]; }

  /// Every token's score, with -infinity for those that are masked.
  [[nodiscard]] score_matrix<Device> dense() const {
    if (!listed_ && temperature_ == 1) return values_;
    auto [result, out] = detail::uninitialised<score_matrix<Device>>(values_.sizes());
    detail::launch<Device>(detail::spread_kernel{{rows(), vocabulary_size()}, view(), out});
    return result;
  }

  // The rest serves the library's steps.

  [[nodiscard]] detail::candidate_view view() const {
    const auto* ids = listed_ ? list_.data<std::int32_t>() : nullptr;
    return {detail::device_data(values_), ids, listed_ ? ids + values_.element_count() : nullptr, vocabulary_size(),
            temperature_};
  }

  [[nodiscard]] scores divided_by(float temperature) const {
    scores result = *this;
    result.temperature_ *= temperature;
    return result;
  }

  template <class Rule>
  [[nodiscard]] scores filtered(Rule rule, index_t at_least = 1) const {
    const index_t count = values_.element_count();
    auto [kept, values] = detail::uninitialised<score_matrix<Device>>(values_.sizes());
    scores result(kept);
    result.list_ = detail::storage_for<std::int32_t>(Device::id, count + rows());
    result.listed_ = true;
    result.temperature_ = temperature_;
    auto* ids = result.list_.template data<std::int32_t>();
    const detail::storage scratch = detail::storage_for<float>(Device::id, 3 * count);
    detail::launch<Device>(detail::filter_kernel<Rule>{{rows(), listed_ ? 1 : vocabulary_size()},
                                                       rule,
                                                       at_least,
                                                       view(),
                                                       values,
                                                       ids,
                                                       ids + count,
                                                       scratch.data<float>()});
    return result;
  }

  template <class Edit>
  [[nodiscard]] scores edited(const sequences<Device>& context, Edit edit) const {
    detail::require_one_per_row("scores", rows(), context.size());
    const score_matrix<Device> before = dense();
    auto [after, values] = detail::uninitialised<score_matrix<Device>>(before.sizes());
    detail::copy_within(Device::id, values, detail::device_data(before), detail::array_of(before).bytes());
    detail::launch<Device>(detail::edit_kernel<Edit>{
        {rows(), 1}, edit, context.view(), {detail::device_data(before), values, vocabulary_size()}});
    return after;
  }

 private:
  score_matrix<Device> values_;
  detail::storage list_;  ///< The candidates' ids, laid out like `values_`, and then each row's count.
  bool listed_ = false;
  float temperature_ = 1;
};

namespace detail {

/// A parameter that takes `scores` or a tensor of logits, and leaves deducing the device to the context.
template <class Device>
using scores_on = std::type_identity_t<scores<Device>>;

}  // namespace detail

/// The `k` best tokens of each row, best first. A row with fewer is filled up with -infinity.
template <class Device>
ranking<shape<dim<axis::batch>, dim<>>, float, Device> best_tokens(const scores<Device>& candidates, index_t k) {
  using result_shape = shape<dim<axis::batch>, dim<>>;
  if (k < 1) detail::fail(failure_code::invalid_argument, "best_tokens: k is ", k, ", but must be at least 1");
  const scores<Device> few = candidates.filtered(detail::filters::top_k{k});
  auto [values, value_cells] = detail::uninitialised<tensor<result_shape, float, Device>>({few.rows(), k});
  auto [ids, id_cells] = detail::uninitialised<tensor<result_shape, token_id, Device>>({few.rows(), k});
  detail::launch<Device>(
      detail::leaders_kernel{few.rows(), k, few.view(), value_cells, id_cells, detail::fault_of(Device::id)});
  return {std::move(values), std::move(ids)};
}

/// The log-probability that `logits` give to one token of each row.
template <class Shape, class Device>
per_batch<float, Device> log_probabilities(const detail::scores_on<Device>& logits,
                                           const tensor<Shape, token_id, Device>& tokens) {
  const auto ids = contiguous(detail::expect<per_batch<token_id, Device>>("log_probabilities", tokens));
  detail::require_one_per_row("log_probabilities", ids.element_count(), logits.rows());
  const score_matrix<Device> dense = logits.dense();
  auto [result, out] = detail::uninitialised<per_batch<float, Device>>(ids.sizes());
  detail::launch<Device>(detail::log_probability_kernel{{logits.rows(), logits.vocabulary_size()},
                                                        detail::device_data(dense),
                                                        detail::device_data(ids),
                                                        out,
                                                        detail::fault_of(Device::id)});
  return result;
}

}  // namespace gradus
