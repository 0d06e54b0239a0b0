#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/any_step.hpp>
#include <gradus/generation/beam_candidates.hpp>
#include <gradus/generation/options.hpp>
#include <gradus/generation/result.hpp>

namespace gradus {

template <known_device Device = cpu>
struct beam_options {
  index_t beams = 4;
  index_t returns = 1;     ///< How many of the best to return.
  index_t eos_tokens = 1;  ///< Each beam has 1 + this many candidates, and at least 2, so that enough of them go on.
  double length_penalty = 1;
  gradus::early_stopping early_stopping = early_stopping::heuristic;
  length_limit limit{128};            ///< Ends the search.
  any_processor<Device> processor{};  ///< Applied to log-probabilities.
  any_stop<Device> stop{};            ///< Asked about every candidate.
  any_ranking<Device> ranking{};      ///< `sample{seed}` makes this beam sampling.
};

/// Beam search as transformers does it, for each prompt as if it ran alone. It starts from one row for each prompt,
/// and drops a prompt's rows once nothing better can be found for it.
template <known_device Device = cpu>
class beam_search {
 public:
  beam_search(const sequences<Device>& start, beam_options<Device> options)
      : options_(std::move(options)), pools_(static_cast<std::size_t>(start.size())) {
    const index_t beams = options_.beams;
    detail::valid("num_beams", beams, beams > 0 && beams <= detail::max_copies, "between 1 and 1024");
    detail::valid("num_return_sequences", options_.returns, options_.returns > 0 && options_.returns <= beams,
                  "between 1 and num_beams");
    for (index_t row = 0; row < start.size(); ++row) running_.push_back({row, {}});
    totals_.resize(running_.size());
    options_.stop |= stop_at_length(options_.limit);
    options_.processor.start(start);
    options_.stop.start(start);
  }

  [[nodiscard]] bool done() const noexcept { return running_.empty(); }

  /// Chooses the beams of the next step, for `output_to_input(model, output, step)`.
  beam_step advance(const sequences<Device>& context, const scores<Device>& logits) {
    if (std::exchange(begun_, true)) options_.processor.accept(context);
    const score_matrix<Device> logprobs = log_softmax<axis::vocab>(logits.dense());
    const score_matrix<Device> processed = options_.processor(context, logprobs).dense();
    const index_t count = std::max<index_t>(2, 1 + options_.eos_tokens) * options_.beams;
    const auto groups =
        best_continuations(context, totals_, count, logprobs, processed, options_.ranking.rank(context, processed));
    const std::vector<std::uint8_t> reasons = judge(context, groups);

    next_beams next;
    index_t first_row = 0;
    std::size_t first_candidate = 0;
    for (const auto& group : groups) {
      advance_prompt(context, first_row, group, std::span(reasons).subspan(first_candidate), first_candidate, next);
      first_candidate += group.size();
      for (const index_t prompt = running_[first_row].prompt;
           first_row < context.size() && running_[first_row].prompt == prompt;) {
        ++first_row;
      }
    }
    options_.processor.reorder(next.step.parents);
    options_.stop.reorder(next.candidates);
    running_ = std::move(next.beams);
    totals_ = std::move(next.totals);
    return std::move(next.step);
  }

  /// Ends the search now: the running beams compete with the finished ones.
  void finish(finish_reason reason) {
    for (std::size_t i = 0; i < running_.size(); ++i)
      admit(running_[i].prompt, running_[i].sequence, totals_[i], reason);
    running_.clear();
    totals_.clear();
  }

  /// The best finished sequences of a prompt so far, best first.
  [[nodiscard]] std::span<const generated_sequence> results(index_t prompt) const {
    const auto& pool = pools_[detail::checked_row("beam_search", prompt, std::ssize(pools_))];
    return std::span(pool).first(std::min<std::size_t>(pool.size(), options_.returns));
  }

  /// The tokens with which the prompt's best sequence is sure to begin, whatever happens next.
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

  struct next_beams {
    beam_step step;
    std::vector<index_t> candidates;
    std::vector<beam> beams;
    std::vector<float> totals;
  };

  /// Asks the stops about every candidate. They are left with one row for each.
  std::vector<std::uint8_t> judge(sequences<Device> context, const std::vector<std::vector<beam_candidate>>& groups) {
    beam_step all;
    for (const auto& group : groups) {
      for (const beam_candidate& candidate : group) all.add(candidate);
    }
    context.reorder(all.parents);
    context.append(detail::batch_of<token_id, Device, token_id>(all.tokens));
    options_.stop.reorder(all.parents);
    options_.stop.accept(context);
    return detail::on_host(options_.stop(context));
  }

  void advance_prompt(const sequences<Device>& context, index_t first_row, std::span<const beam_candidate> group,
                      std::span<const std::uint8_t> reasons, std::size_t first_candidate, next_beams& next) {
    const index_t prompt = running_[first_row].prompt;
    std::vector<std::size_t> live;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (reasons[i] == 0) {
        live.push_back(i);
      } else if (std::cmp_less(i, options_.beams)) {
        admit(prompt, extended(group[i]), group[i].total, static_cast<finish_reason>(reasons[i]));
      }
    }
    if (live.empty() && pools_[prompt].empty()) {
      detail::fail(failure_code::invalid_scores, "beam search: the scores of prompt ", prompt,
                   " are all masked, so no token can be chosen");
    }
    if (live.empty() || cannot_improve(prompt, group[live.front()].total, context, first_row)) return;

    live.resize(std::min<std::size_t>(live.size(), options_.beams));
    for (const std::size_t i : live) {
      next.step.add(group[i]);
      next.candidates.push_back(static_cast<index_t>(first_candidate + i));
      next.beams.push_back({prompt, extended(group[i])});
      next.totals.push_back(group[i].total);
    }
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
           static_cast<float>(std::pow(static_cast<double>(std::max<index_t>(length, 1)), options_.length_penalty));
  }

  void admit(index_t prompt, generated_sequence sequence, float total, finish_reason reason) {
    sequence.score = penalised(total, std::ssize(sequence.ids));
    sequence.reason = reason;
    auto& pool = pools_[prompt];
    const auto ahead = [](const generated_sequence& a, const generated_sequence& b) { return a.score > b.score; };
    const auto place = std::upper_bound(pool.begin(), pool.end(), sequence, ahead);
    pool.insert(place, std::move(sequence));
    if (std::ssize(pool) > options_.beams) pool.pop_back();
  }

  [[nodiscard]] bool cannot_improve(index_t prompt, float best_total, const sequences<Device>& context,
                                    index_t row) const {
    if (std::ssize(pools_[prompt]) < options_.beams) return false;
    if (options_.early_stopping == early_stopping::when_full) return true;
    index_t length = context.generated_count(row) + 1;
    if (options_.early_stopping == early_stopping::never && options_.length_penalty > 0) {
      length = options_.limit.count -
               (options_.limit.includes_prompt ? context.length(row) - context.generated_count(row) : 0);
    }
    return penalised(best_total, length) <= pools_[prompt].back().score;
  }

  beam_options<Device> options_;
  std::vector<std::vector<generated_sequence>> pools_;
  std::vector<beam> running_;
  std::vector<float> totals_;
  bool begun_ = false;
};

}  // namespace gradus
