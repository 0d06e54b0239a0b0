#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gradus/generation/steps/selectors.hpp>
#include <gradus/kernels/portable/decoding/beams.hpp>

namespace gradus {

/// A row with one more token.
struct beam_candidate {
  index_t row;     ///< The row that it continues.
  token_id token;  ///< The token that it adds.
  float total;     ///< The row's running score plus the token's.
  float logprob;   ///< The token's own log-probability, from the model.
};

namespace detail {

/// The best candidates of each prompt, on the device.
template <class Device>
struct candidate_lists {
  std::vector<std::int32_t> first_rows;  ///< Of each prompt, and then the number of rows.
  storage best;
  per_batch<std::int32_t, Device> parents, tokens;
  per_batch<std::uint8_t, Device> missing;

  [[nodiscard]] index_t prompts() const noexcept { return std::ssize(first_rows) - 1; }
};

/// By totals of `processed`. `keys` chooses them, and is `processed` itself unless noise was added.
template <class Device>
candidate_lists<Device> best_candidates(const sequences<Device>& context, const per_batch<float, Device>& totals,
                                        index_t count, const score_matrix<Device>& logprobs,
                                        const score_matrix<Device>& processed, const score_matrix<Device>& keys) {
  require_one_per_row("beam search", totals.element_count(), context.size());
  require_same_scores({context.size(), logprobs.sizes()[1]}, keys.sizes());
  candidate_lists<Device> lists;
  for (std::int32_t row = 0; row <= context.size(); ++row) {
    if (row == 0 || row == context.size() || context.prompt_index(row) != context.prompt_index(row - 1))
      lists.first_rows.push_back(row);
  }
  const index_t entries = lists.prompts() * count;
  const scores<Device> few = filtered(scores<Device>(keys), filters::top_k{count});
  const storage first_rows = uploaded<std::int32_t>(Device::id, lists.first_rows);
  lists.best = storage_for<ranked_candidate>(Device::id, entries);
  launch<Device>(best_candidates_kernel{lists.prompts(), count, first_rows.data<std::int32_t>(), device_data(totals),
                                        view_of(few), device_data(processed), device_data(logprobs),
                                        lists.best.template data<ranked_candidate>(), renewed(lists.parents, entries),
                                        renewed(lists.tokens, entries), renewed(lists.missing, entries),
                                        fault_of(Device::id)});
  return lists;
}

}  // namespace detail

/// For each prompt, whose rows are adjacent, the `count` best continuations of those rows, by falling total. Masked
/// tokens are left out.
/// \throws invalid_argument if `count` is not positive.
template <class Device>
std::vector<std::vector<beam_candidate>> best_continuations(
    const sequences<Device>& context, std::span<const float> totals, index_t count,
    const std::type_identity_t<score_matrix<Device>>& logprobs) {
  using namespace detail;
  valid("best_continuations: count", count, count > 0, "positive");
  const score_matrix<Device> dense = contiguous(logprobs);
  const auto lists = best_candidates(context, batch_of<float, Device>(totals), count, dense, dense, dense);
  std::vector<ranked_candidate> all(static_cast<std::size_t>(lists.prompts() * count));
  download(Device::id, all.data(), lists.best.data(), std::ssize(all) * index_t{sizeof(ranked_candidate)});
  std::vector<std::vector<beam_candidate>> result(static_cast<std::size_t>(lists.prompts()));
  for (index_t i = 0; i < std::ssize(all); ++i) {
    if (all[i].total > -infinity) result[i / count].push_back({all[i].row, all[i].token, all[i].total, all[i].logprob});
  }
  return result;
}

/// The rows of the next step: each continues row `parents[i]` with `tokens[i]`.
struct beam_step {
  std::vector<index_t> parents;  ///< The row that each continues.
  std::vector<token_id> tokens;  ///< The token that each adds.

  /// Adds a row.
  void add(const beam_candidate& candidate) {
    parents.push_back(candidate.row);
    tokens.push_back(candidate.token);
  }
};

/// The input of the next step of a beam search. Rows with one parent share their past in the model's cache.
/// \throws out_of_range if a parent is not a row.
template <class Model, detail::given_output Output>
auto output_to_input(const Model& model, Output&& given, const beam_step& next) {
  static_assert(sizeof(detail::move_mistake<Output>));
  auto output = detail::taken(std::forward<Output>(given));
  using Device = typename decltype(output.tokens)::device_type;
  model_input input{std::move(output.tokens), std::move(output.state)};
  reorder(model, input, next.parents);
  input.tokens.renumber();
  input.tokens.append(detail::batch_of<token_id, Device, token_id>(next.tokens));
  return input;
}

}  // namespace gradus
