#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/generation/context/tensors.hpp>
#include <gradus/kernels/cpu/selection.hpp>
#include <gradus/kernels/portable/decoding/edits.hpp>
#include <gradus/kernels/portable/decoding/filters.hpp>
#include <gradus/tensor/scans.hpp>

namespace gradus {

template <known_device Device>
struct hidden_outputs;

namespace detail {

/// The core of `scores`: each row's values, for every token or for a list of candidates.
template <class Device>
struct score_list {
  score_matrix<Device> values;
  storage list{};  ///< The candidates' ids, laid out like `values`, and then each row's count.
  bool listed = false;
  float temperature = 1;
  std::shared_ptr<const hidden_outputs<Device>> hidden{};

  [[nodiscard]] candidate_view view() const {
    const auto* ids = listed ? list.data<std::int32_t>() : nullptr;
    return {device_data(values), ids, listed ? ids + values.element_count() : nullptr, values.sizes()[1], temperature};
  }
};

}  // namespace detail

/// The scores of each row's next token, on their way through a chain. A filter leaves a short list of candidates and
/// a temperature stays pending, so that a chain reads the whole vocabulary once or twice. `dense()` gives a tensor.
template <known_device Device = cpu>
class scores {
 public:
  /// From [batch, vocab], or from the last position of [batch, seq, vocab].
  /// \throws shape_mismatch if the vocabulary is empty.
  template <any_tensor X>
  scores(const X& logits) : core_{contiguous(detail::last_position<Device>("scores", detail::array_of(logits)))} {
    static_assert(sizeof(detail::learning_mistake<detail::expected_logits<X, Device>, X>));
    if (vocab_size() == 0) detail::fail(failure_code::shape_mismatch, "scores: the vocabulary is empty");
  }

  /// The number of rows.
  [[nodiscard]] index_t rows() const noexcept { return core_.values.sizes()[0]; }

  /// The number of tokens that a row has scores for.
  [[nodiscard]] index_t vocab_size() const noexcept { return core_.values.sizes()[1]; }

  /// Every token's score, with -infinity for those that are masked.
  [[nodiscard]] score_matrix<Device> dense() const {
    if (!core_.listed && core_.temperature == 1) return core_.values;
    auto [result, out] = detail::uninitialised<score_matrix<Device>>(core_.values.sizes());
    detail::launch<Device>(detail::spread_kernel{{rows(), vocab_size()}, core_.view(), out});
    return result;
  }

  /// What the model had inside when it gave these scores, as far as a `hidden_request` asked for that.
  /// \throws unsupported if none were asked for, or the model gives none.
  [[nodiscard]] const hidden_outputs<Device>& hidden() const {
    if (core_.hidden) return *core_.hidden;
    detail::fail(failure_code::unsupported, "scores: no hidden states were asked for, or the model gives none");
  }

  /// Other scores for the same rows, with the same hidden states.
  [[nodiscard]] scores with_values(scores values) const {
    values.core_.hidden = core_.hidden;
    return values;
  }

 private:
  friend detail::access;
  detail::score_list<Device> core_;
};

namespace detail {

template <class Device>
candidate_view view_of(const scores<Device>& candidates) {
  return core_of(candidates).view();
}

template <class Device, class Rule>
scores<Device> filtered(const scores<Device>& candidates, Rule rule, index_t at_least = 1) {
  const score_list<Device>& from = core_of(candidates);
  const index_t count = from.values.element_count();
  auto [kept, values] = uninitialised<score_matrix<Device>>(from.values.sizes());
  const storage list = storage_for<std::int32_t>(Device::id, count + candidates.rows());
  const storage scratch = storage_for<float>(Device::id, 3 * count);
  auto* ids = list.data<std::int32_t>();
  launch<Device>(filter_kernel<Rule>{{candidates.rows(), from.listed ? 1 : candidates.vocab_size()},
                                     rule,
                                     at_least,
                                     from.view(),
                                     values,
                                     ids,
                                     ids + count,
                                     scratch.data<float>()});
  scores<Device> result = candidates;
  core_of(result) = {std::move(kept), list, true, from.temperature, from.hidden};
  return result;
}

template <class Device, class Edit>
scores<Device> edited(const scores<Device>& candidates, const sequences<Device>& context, Edit edit) {
  require_one_per_row("scores", candidates.rows(), context.size());
  const score_matrix<Device> before = candidates.dense();
  auto [after, values] = uninitialised<score_matrix<Device>>(before.sizes());
  copy_within(Device::id, values, device_data(before), array_of(before).bytes());
  launch<Device>(edit_kernel<Edit>{
      {candidates.rows(), 1}, edit, view_of(context), {device_data(before), values, candidates.vocab_size()}});
  return candidates.with_values(after);
}

/// A parameter that takes `scores` or a tensor of logits, and leaves deducing the device to the context.
template <class Device>
using scores_on = std::type_identity_t<scores<Device>>;

}  // namespace detail

/// The `k` best tokens of each row, best first. A row with fewer is filled up with -infinity.
/// \throws invalid_argument if `k` is below 1.
template <class Device>
ranking<shape<dim<axis::batch>, dim<>>, float, Device> best_tokens(const scores<Device>& candidates, index_t k) {
  using result_shape = shape<dim<axis::batch>, dim<>>;
  if (k < 1) detail::fail(failure_code::invalid_argument, "best_tokens: k is ", k, ", but must be at least 1");
  const scores<Device> few = detail::filtered(candidates, detail::filters::top_k{k});
  auto [values, value_cells] = detail::uninitialised<tensor<result_shape, float, Device>>({few.rows(), k});
  auto [ids, id_cells] = detail::uninitialised<tensor<result_shape, token_id, Device>>({few.rows(), k});
  detail::launch<Device>(
      detail::leaders_kernel{few.rows(), k, detail::view_of(few), value_cells, id_cells, detail::fault_of(Device::id)});
  return {std::move(values), std::move(ids)};
}

/// The log-probability that `logits` give to one token of each row.
template <class Shape, class Device>
per_batch<float, Device> log_probabilities(const detail::scores_on<Device>& logits,
                                           const tensor<Shape, token_id, Device>& tokens) {
  const auto ids = contiguous(detail::checked_as<per_batch<token_id, Device>>("log_probabilities", tokens));
  detail::require_one_per_row("log_probabilities", ids.element_count(), logits.rows());
  const score_matrix<Device> dense = logits.dense();
  auto [result, out] = detail::uninitialised<per_batch<float, Device>>(ids.sizes());
  detail::launch<Device>(detail::log_probability_kernel{{logits.rows(), logits.vocab_size()},
                                                        detail::device_data(dense),
                                                        1,
                                                        detail::device_data(ids),
                                                        nullptr,
                                                        out,
                                                        detail::fault_of(Device::id)});
  return result;
}

/// `best_tokens`, with the log-probabilities that `log_probabilities` gives them.
template <class Device>
ranking<shape<dim<axis::batch>, dim<>>, float, Device> best_log_probabilities(const scores<Device>& logits, index_t k) {
  auto best = best_tokens(logits, k);
  const score_matrix<Device> dense = logits.dense();
  auto [logprobs, out] = detail::uninitialised<decltype(best.values)>(best.values.sizes());
  detail::launch<Device>(detail::log_probability_kernel{{logits.rows(), logits.vocab_size()},
                                                        detail::device_data(dense),
                                                        k,
                                                        detail::device_data(best.indices),
                                                        detail::device_data(best.values),
                                                        out,
                                                        detail::fault_of(Device::id)});
  return {std::move(logprobs), std::move(best.indices)};
}

}  // namespace gradus
