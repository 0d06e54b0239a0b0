#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <gradus/generation/steps/selectors.hpp>

namespace gradus {

/// A row with one more token.
struct beam_candidate {
  index_t row;
  token_id token;
  float total;    ///< The row's running score plus the token's.
  float logprob;  ///< The token's own, from the model.
};

namespace detail {

/// `best_continuations` by totals of `processed`. `keys` chooses them, and is `processed` itself unless noise was
/// added.
template <class Device>
std::vector<std::vector<beam_candidate>> ranked_continuations(const sequences<Device>& context,
                                                              std::span<const float> totals, index_t count,
                                                              const score_matrix<Device>& logprobs,
                                                              const score_matrix<Device>& processed,
                                                              const score_matrix<Device>& keys) {
  require_one_per_row("best_continuations", totals.size(), context.size());
  require_one_per_row("best_continuations", keys.sizes()[0], context.size());
  const auto best = best_tokens(scores<Device>(keys), count);
  const auto tokens = to<cpu>(best.indices);
  const auto best_keys = to<cpu>(best.values);
  const auto own = to<cpu>(gather<nth<1>>(logprobs, best.indices));
  const auto gains = to<cpu>(gather<nth<1>>(processed, best.indices));

  struct keyed {
    float key;
    beam_candidate candidate;
  };
  std::vector<std::vector<beam_candidate>> result;
  std::vector<keyed> group;
  for (index_t row = 0; row < context.size(); ++row) {
    for (index_t i = 0; i < count && best_keys(row, i) > -infinity; ++i) {
      const keyed entry{totals[row] + best_keys(row, i),
                        {row, tokens(row, i), totals[row] + gains(row, i), own(row, i)}};
      const auto ahead = [](const keyed& a, const keyed& b) { return a.key > b.key; };
      const auto place = std::upper_bound(group.begin(), group.end(), entry, ahead);
      if (place - group.begin() >= count) break;
      group.insert(place, entry);
      if (std::ssize(group) > count) group.pop_back();
    }
    if (row + 1 < context.size() && context.prompt_index(row + 1) == context.prompt_index(row)) continue;
    result.emplace_back();
    for (std::vector<beam_candidate>& sorted = result.back(); const keyed& entry : group) {
      const auto ahead = [](const beam_candidate& a, const beam_candidate& b) { return a.total > b.total; };
      sorted.insert(std::upper_bound(sorted.begin(), sorted.end(), entry.candidate, ahead), entry.candidate);
    }
    group.clear();
  }
  return result;
}

}  // namespace detail

/// For each prompt, whose rows are adjacent, the `count` best continuations of those rows, by falling total. Masked
/// tokens are left out.
template <class Device>
std::vector<std::vector<beam_candidate>> best_continuations(
    const sequences<Device>& context, std::span<const float> totals, index_t count,
    const std::type_identity_t<score_matrix<Device>>& logprobs) {
  return detail::ranked_continuations(context, totals, count, logprobs, logprobs, logprobs);
}

/// The rows of the next step: each continues row `parents[i]` with `tokens[i]`.
struct beam_step {
  std::vector<index_t> parents;
  std::vector<token_id> tokens;

  void add(const beam_candidate& candidate) {
    parents.push_back(candidate.row);
    tokens.push_back(candidate.token);
  }
};

namespace detail {

/// Gives rows that have been reordered by `next.parents` their tokens.
template <class Device>
void extend_beams(sequences<Device>& rows, const beam_step& next) {
  rows.renumber();
  rows.append(batch_of<token_id, Device, token_id>(next.tokens));
}

}  // namespace detail

/// The input of the next step of a beam search. Rows with one parent share their past in the model's cache.
template <class Model, class Logits, class Device, class State>
model_input<sequences<Device>, State> output_to_input(const Model& model,
                                                      model_output<Logits, sequences<Device>, State> output,
                                                      const beam_step& next) {
  model_input input{std::move(output.tokens), std::move(output.state)};
  reorder(model, input, next.parents);
  detail::extend_beams(input.tokens, next);
  return input;
}

}  // namespace gradus
