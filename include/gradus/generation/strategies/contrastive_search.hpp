#pragma once

// Contrastive search is by Su et al., 2022. The model must read a token to give its hidden state, so each candidate is
// a row for one step.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/generation/strategies/strategy_steps.hpp>
#include <gradus/tensor/matmul.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

/// Contrastive search: of the k likeliest tokens, takes the one whose hidden state is least like any before it.
template <known_device Device = cpu>
class contrastive_search {
 public:
  /// `alpha` is the weight of the likeness, and 1 - alpha that of the probability. The selector is not used.
  /// \throws invalid_argument if `k` is not positive, or `alpha` is not between 0 and 1.
  contrastive_search(strategy_steps<Device> steps, index_t k, double alpha)
      : steps_(std::move(steps)), k_(k), alpha_(static_cast<float>(alpha)) {
    if (k < 1) throw failure(failure_code::invalid_argument, "top_k: contrastive search needs at least one candidate");
    if (std::isnan(alpha) || alpha < 0 || alpha > 1)
      throw failure(failure_code::invalid_argument, "penalty_alpha: is not between 0 and 1");
  }

  /// What a loop must know of it.
  [[nodiscard]] strategy_traits traits() const noexcept {
    return {.max_rows = k_, .hidden = {.last_hidden_state = true, .whole_prompt = true}};
  }

  /// Begins a search, with one row for each prompt.
  void start(const sequences<Device>& context) {
    steps_.start(context);
    rows_.assign(context.size(), {});
  }

  /// Keeps each prompt's best candidate, and proposes the next ones.
  /// \throws unsupported if the scores come without hidden states.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits) {
    std::vector<index_t> winners;
    std::vector<continuation_entry> endings;
    for (index_t first = 0, end = 0; first < context.size(); first = end) {
      while (end < context.size() && context.prompt_index(end) == context.prompt_index(first)) ++end;
      if (rows_[first].ended) continue;
      const index_t best = choose(logits.hidden().last_hidden_state, {first, end}, context.length(first));
      if (rows_[best].reason == finish_reason::none)
        winners.push_back(best);
      else
        endings.push_back({best, no_token, 0, rows_[best].reason});
    }
    return continuation_of<Device>(propose(context, logits, winners), endings);
  }

  /// Keeps only these rows.
  void reorder(std::span<const index_t> kept) {
    steps_.reorder(kept);
    const std::vector<candidate> before = std::exchange(rows_, {});
    for (const index_t row : kept) rows_.push_back(before.at(row));
  }

 private:
  using directions = tensor<shape<dim<>, dim<axis::embed>>, float, Device>;

  struct candidate {
    directions past{};  ///< The hidden states before it, at length 1.
    float probability = 0;
    finish_reason reason = finish_reason::none;  ///< Why the sequence ends, if this one wins.
    bool ended = false;
  };

  static directions unit(const directions& x) { return x / unsqueeze<nth<1>>(sqrt(sum<axis::embed>(x * x))); }

  /// The best of one prompt's rows, whose `past` then has its own state too. At the first step that is the prompt's.
  index_t choose(const hidden_tensor<Device>& states, interval rows, index_t length) {
    const directions past = rows_[rows.begin].past;
    if (past.element_count() == 0) {
      rows_[rows.begin].past =
          unit(rename<axis::seq, unnamed>(slice<axis::seq>(select<axis::batch>(states, rows.begin), {-length})));
      return rows.begin;
    }
    const directions own = unit(rename<axis::batch, unnamed>(slice<axis::batch>(select<axis::seq>(states, -1), rows)));
    const auto likeness = to<cpu>(max<nth<1>>(matmul(own, transpose<nth<0>, nth<1>>(past))));
    const auto merit = [&](index_t i) {
      return (1 - alpha_) * rows_[rows.begin + i].probability - alpha_ * likeness(i);
    };
    index_t best = 0;
    for (index_t i = 1; i < rows.end - rows.begin; ++i) best = merit(i) > merit(best) ? i : best;
    rows_[rows.begin + best].past = cat<nth<0>>(past, slice<nth<0>>(own, {best, best + 1}));
    return rows.begin + best;
  }

  /// The candidates that follow the winners, each with the row that it continues.
  std::vector<continuation_entry> propose(const sequences<Device>& context, const scores<Device>& logits,
                                          std::span<const index_t> winners) {
    const sequences<Device> chosen = steps_.branch(context, winners);
    const std::vector<candidate> before = std::exchange(rows_, {});
    if (winners.empty()) return {};
    const scores<Device> own = select_rows(logits, winners);
    const auto best = best_log_probabilities(steps_.processor(chosen, own), k_);
    const auto logprobs = to<cpu>(best.values);
    const auto ids = to<cpu>(best.indices);
    std::vector<index_t> parents;
    std::vector<token_id> tokens;
    for (index_t i = 0; i < chosen.size() * k_; ++i) {
      if (logprobs(i / k_, i % k_) == -INFINITY) continue;
      parents.push_back(i / k_);
      tokens.push_back(ids(i / k_, i % k_));
      rows_.push_back({before[winners[i / k_]].past, std::exp(logprobs(i / k_, i % k_))});
    }
    sequences<Device> trials = steps_.branch(chosen, parents);
    const auto next = from_values<per_batch<token_id, Device>>({tokens.size()}, tokens);
    auto entries = entries_of<Device>(
        {parents, next, log_probabilities(select_rows(own, parents), next), steps_.append(trials, next)});
    for (index_t i = 0; i < trials.size(); ++i) {
      entries[i].parent = winners[parents[i]];
      // Candidates that are past the model's positions cannot be tried, so they end, and the likeliest is returned.
      rows_[i].ended = trials.length(i) > steps_.position_limit.value_or(trials.length(i));
      if (!rows_[i].ended) std::swap(rows_[i].reason, entries[i].reason);
    }
    return entries;
  }

  strategy_steps<Device> steps_;
  index_t k_;
  float alpha_;
  std::vector<candidate> rows_;
};

}  // namespace gradus
