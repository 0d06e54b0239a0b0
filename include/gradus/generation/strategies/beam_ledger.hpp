#pragma once

// The host's side of a beam search: which sequences have finished, and whether a prompt can still do better.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <gradus/generation/options/options.hpp>
#include <gradus/generation/result.hpp>
#include <gradus/generation/strategies/beam_candidates.hpp>

namespace gradus::detail {

/// As in `beam_options`.
struct beam_rules {
  index_t beams, returns, eos_count;
  double length_penalty;
  gradus::early_stopping early_stopping;
  length_limit limit;

  [[nodiscard]] index_t candidates() const { return std::max<index_t>(2, 1 + eos_count) * beams; }
};

/// For each prompt that is still running, its candidates by falling total.
using candidate_groups = std::vector<std::vector<beam_candidate>>;

/// It starts from one row for each prompt, and drops a prompt's rows once nothing better can be found for it.
class beam_ledger {
 public:
  struct survivors {
    beam_step step;
    std::vector<index_t> candidates;  ///< Which each beam is, counted over all groups.
  };

  beam_ledger(std::span<const row_state> start, const beam_rules& rules);

  [[nodiscard]] const beam_rules& rules() const noexcept { return rules_; }
  [[nodiscard]] bool done() const noexcept { return running_.empty(); }
  [[nodiscard]] std::span<const float> totals() const noexcept { return totals_; }
  [[nodiscard]] index_t prompt_of(index_t row) const { return running_[row].prompt; }

  /// The row after the last one that has the prompt of `row`.
  [[nodiscard]] index_t end_of_group(index_t row) const {
    for (const index_t prompt = prompt_of(row); row < std::ssize(running_) && prompt_of(row) == prompt;) ++row;
    return row;
  }

  /// Takes down one step. `reasons` has what the stops said of each candidate.
  survivors record(const candidate_groups& groups, std::span<const std::uint8_t> reasons);

  void finish(finish_reason reason);

  [[nodiscard]] std::span<const generated_sequence> results(index_t prompt) const {
    const auto& pool = pools_[checked_row("beam_search", prompt, std::ssize(pools_))];
    return std::span(pool).first(std::min<std::size_t>(pool.size(), rules_.returns));
  }

  [[nodiscard]] generated_sequence settled(index_t prompt) const;

 private:
  struct beam {
    index_t prompt;
    generated_sequence sequence;
  };

  /// Admits the candidates that end, and gives those that become beams.
  std::vector<std::size_t> going_on(index_t prompt, std::span<const beam_candidate> group,
                                    std::span<const std::uint8_t> reasons);

  [[nodiscard]] generated_sequence extended(const beam_candidate& candidate) const;

  /// In float, as transformers has it.
  [[nodiscard]] float penalised(float total, index_t length) const;

  void admit(index_t prompt, generated_sequence sequence, float total, finish_reason reason);

  [[nodiscard]] bool cannot_improve(index_t prompt, const beam_candidate& best) const;

  beam_rules rules_;
  std::vector<row_state> start_;
  std::vector<std::vector<generated_sequence>> pools_;
  std::vector<beam> running_;
  std::vector<float> totals_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/strategies/beam_ledger.ipp>
#endif
