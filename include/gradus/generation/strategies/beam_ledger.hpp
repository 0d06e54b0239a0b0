#pragma once

// The host's side of a beam search: which sequences have finished, and whether a prompt can still do better.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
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

  beam_ledger(std::span<const row_state> start, const beam_rules& rules)
      : rules_(rules), start_(start.begin(), start.end()), pools_(start.size()), totals_(start.size()) {
    valid("num_beams", rules.beams, rules.beams > 0 && rules.beams <= max_copies, "between 1 and 1024");
    valid("num_return_sequences", rules.returns, rules.returns > 0 && rules.returns <= rules.beams,
          "between 1 and num_beams");
    for (index_t row = 0; row < std::ssize(start); ++row) running_.push_back({row, {}});
  }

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
  survivors record(const candidate_groups& groups, std::span<const std::uint8_t> reasons) {
    survivors next;
    std::vector<beam> beams;
    std::vector<float> totals;
    std::size_t first = 0;
    for (index_t row = 0; const auto& group : groups) {
      for (const std::size_t i : going_on(prompt_of(row), group, reasons.subspan(first))) {
        next.step.add(group[i]);
        next.candidates.push_back(static_cast<index_t>(first + i));
        beams.push_back({prompt_of(row), extended(group[i])});
        totals.push_back(group[i].total);
      }
      first += group.size();
      row = end_of_group(row);
    }
    running_ = std::move(beams);
    totals_ = std::move(totals);
    return next;
  }

  void finish(finish_reason reason) {
    for (std::size_t i = 0; i < running_.size(); ++i)
      admit(running_[i].prompt, running_[i].sequence, totals_[i], reason);
    running_.clear();
    totals_.clear();
  }

  [[nodiscard]] std::span<const generated_sequence> results(index_t prompt) const {
    const auto& pool = pools_[checked_row("beam_search", prompt, std::ssize(pools_))];
    return std::span(pool).first(std::min<std::size_t>(pool.size(), rules_.returns));
  }

  [[nodiscard]] generated_sequence settled(index_t prompt) const {
    std::optional<generated_sequence> common;
    if (!results(prompt).empty()) common = results(prompt).front();
    for (const beam& each : running_) {
      if (each.prompt != prompt) continue;
      if (!common) common = each.sequence;
      const auto& ids = each.sequence.ids;
      common->ids.erase(std::mismatch(common->ids.begin(), common->ids.end(), ids.begin(), ids.end()).first,
                        common->ids.end());
    }
    common->logprobs.resize(common->ids.size());
    return *common;
  }

 private:
  struct beam {
    index_t prompt;
    generated_sequence sequence;
  };

  /// Admits the candidates that end, and gives those that become beams.
  std::vector<std::size_t> going_on(index_t prompt, std::span<const beam_candidate> group,
                                    std::span<const std::uint8_t> reasons) {
    std::vector<std::size_t> live;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (reasons[i] == 0) {
        live.push_back(i);
      } else if (std::cmp_less(i, rules_.beams)) {
        admit(prompt, extended(group[i]), group[i].total, static_cast<finish_reason>(reasons[i]));
      }
    }
    if (live.empty() && pools_[prompt].empty()) {
      fail(failure_code::invalid_scores, "beam search: the scores of prompt ", prompt,
           " are all masked, so no token can be chosen");
    }
    if (live.empty() || cannot_improve(prompt, group[live.front()])) return {};
    live.resize(std::min<std::size_t>(live.size(), rules_.beams));
    return live;
  }

  [[nodiscard]] generated_sequence extended(const beam_candidate& candidate) const {
    generated_sequence sequence = running_[candidate.row].sequence;
    sequence.ids.push_back(candidate.token);
    sequence.logprobs.push_back(candidate.logprob);
    return sequence;
  }

  /// In float, as transformers has it.
  [[nodiscard]] float penalised(float total, index_t length) const {
    return total /
           static_cast<float>(std::pow(static_cast<double>(std::max<index_t>(length, 1)), rules_.length_penalty));
  }

  void admit(index_t prompt, generated_sequence sequence, float total, finish_reason reason) {
    sequence.score = penalised(total, std::ssize(sequence.ids));
    sequence.finish_reason = reason;
    auto& pool = pools_[prompt];
    const auto ahead = [](const generated_sequence& a, const generated_sequence& b) { return a.score > b.score; };
    const auto place = std::upper_bound(pool.begin(), pool.end(), sequence, ahead);
    pool.insert(place, std::move(sequence));
    if (std::ssize(pool) > rules_.beams) pool.pop_back();
  }

  [[nodiscard]] bool cannot_improve(index_t prompt, const beam_candidate& best) const {
    if (std::ssize(pools_[prompt]) < rules_.beams) return false;
    if (rules_.early_stopping == early_stopping::when_full) return true;
    index_t length = start_[prompt].generated() + std::ssize(running_[best.row].sequence.ids) + 1;
    if (rules_.early_stopping == early_stopping::never && rules_.length_penalty > 0) {
      length = rules_.limit.count - (rules_.limit.includes_prompt ? start_[prompt].start : 0);
    }
    return penalised(best.total, length) <= pools_[prompt].back().score;
  }

  beam_rules rules_;
  std::vector<row_state> start_;
  std::vector<std::vector<generated_sequence>> pools_;
  std::vector<beam> running_;
  std::vector<float> totals_;
};

}  // namespace gradus::detail
