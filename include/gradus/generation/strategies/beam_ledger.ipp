#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <gradus/generation/strategies/beam_ledger.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION beam_ledger::beam_ledger(std::span<const row_state> start, const beam_rules& rules)
    : rules_(rules), start_(start.begin(), start.end()), pools_(start.size()), totals_(start.size()) {
  valid("num_beams", rules.beams, rules.beams > 0 && rules.beams <= max_copies, "between 1 and 1024");
  valid("num_return_sequences", rules.returns, rules.returns > 0 && rules.returns <= rules.beams,
        "between 1 and num_beams");
  for (index_t row = 0; row < std::ssize(start); ++row) running_.push_back({row, {}});
}

GRADUS_DEFINITION beam_ledger::survivors beam_ledger::record(const candidate_groups& groups,
                                                             std::span<const std::uint8_t> reasons) {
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

GRADUS_DEFINITION void beam_ledger::finish(finish_reason reason) {
  for (std::size_t i = 0; i < running_.size(); ++i) admit(running_[i].prompt, running_[i].sequence, totals_[i], reason);
  running_.clear();
  totals_.clear();
}

GRADUS_DEFINITION generated_sequence beam_ledger::settled(index_t prompt) const {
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

GRADUS_DEFINITION std::vector<std::size_t> beam_ledger::going_on(index_t prompt, std::span<const beam_candidate> group,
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

GRADUS_DEFINITION generated_sequence beam_ledger::extended(const beam_candidate& candidate) const {
  generated_sequence sequence = running_[candidate.row].sequence;
  sequence.ids.push_back(candidate.token);
  sequence.logprobs.push_back(candidate.logprob);
  return sequence;
}

GRADUS_DEFINITION float beam_ledger::penalised(float total, index_t length) const {
  return total / static_cast<float>(std::pow(static_cast<double>(std::max<index_t>(length, 1)), rules_.length_penalty));
}

GRADUS_DEFINITION void beam_ledger::admit(index_t prompt, generated_sequence sequence, float total,
                                          finish_reason reason) {
  sequence.score = penalised(total, std::ssize(sequence.ids));
  sequence.finish_reason = reason;
  auto& pool = pools_[prompt];
  const auto ahead = [](const generated_sequence& a, const generated_sequence& b) { return a.score > b.score; };
  const auto place = std::upper_bound(pool.begin(), pool.end(), sequence, ahead);
  pool.insert(place, std::move(sequence));
  if (std::ssize(pool) > rules_.beams) pool.pop_back();
}

GRADUS_DEFINITION bool beam_ledger::cannot_improve(index_t prompt, const beam_candidate& best) const {
  if (std::ssize(pools_[prompt]) < rules_.beams) return false;
  if (rules_.early_stopping == early_stopping::when_full) return true;
  index_t length = start_[prompt].generated() + std::ssize(running_[best.row].sequence.ids) + 1;
  if (rules_.early_stopping == early_stopping::never && rules_.length_penalty > 0) {
    length = rules_.limit.count - (rules_.limit.includes_prompt ? start_[prompt].start : 0);
  }
  return penalised(best.total, length) <= pools_[prompt].back().score;
}

}  // namespace gradus::detail
