#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/noise.hpp>
#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/generation/strategies/strategy_steps.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

/// The settings of a `particle_search`.
struct particle_options {
  index_t particles = 16;       ///< How many rows each prompt has.
  std::uint64_t seed = 0;       ///< Of the draws.
  double resample_below = 0.5;  ///< The effective share of the running particles at which they are drawn anew.

  /// The log of a factor on the probability of a row as it stands. It is asked after each token; -infinity rules out.
  std::function<double(sequence_view)> log_weight{};
};

/// Sequential Monte Carlo: sampling under a constraint, with weights. Masking tokens as a grammar does is greedy: it
/// gives a text that is easy to begin more probability than the model does. Weighted particles make up for that, and as
/// their number grows they approach the model's own distribution, given the constraint. The processor acts on
/// log-probabilities, and what it takes away goes into the weights. The selector is not used. Particles that end with
/// the same tokens are one sequence, whose score is the log of their summed weights. That estimates its probability, so
/// the likeliest comes first, and all weights add up to an estimate of the constraint's probability.
template <known_device Device = cpu>
class particle_search {
 public:
  /// \throws invalid_argument if there are no particles, or the steps have the filters of sampling.
  particle_search(strategy_steps<Device> steps, particle_options options)
      : steps_(std::move(steps)), options_(std::move(options)) {
    if (options_.particles < 1) throw failure(failure_code::invalid_argument, "particles: there must be at least one");
    if (steps_.has_filters) {
      throw failure(failure_code::invalid_argument,
                    "particle_search: temperature and top_k would count as the constraint; set do_sample to false");
    }
  }

  /// What a loop must know of it.
  [[nodiscard]] strategy_traits traits() const noexcept {
    return {.max_rows = options_.particles, .num_return_sequences = options_.particles};
  }

  /// Begins a search, with one row for each prompt.
  void start(const sequences<Device>& context) {
    steps_.start(context);
    rows_.assign(context.size(), {.places = options_.particles});
  }

  /// Weighs the particles, resamples them if need be, and draws a token for each.
  /// \throws invalid_scores if `log_weight` gives NaN or positive infinity.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits) {
    const score_matrix<Device> target =
        steps_.processor(context, logits.with_values(log_softmax<axis::vocab>(logits.dense()))).dense();
    const auto top = max<axis::vocab>(target);
    const auto mass =
        to<cpu>(where(top == discarded_score, top, top - max<axis::vocab>(log_softmax<axis::vocab>(target))));
    for (index_t row = 0; row < context.size(); ++row) rows_[row].log_weight += mass(row);

    const std::vector<index_t> parents = resample(context);
    sequences<Device> rows = steps_.branch(context, parents);
    if (parents.empty()) return continuation_of<Device>({});
    const auto tokens = sample{options_.seed}(rows, index_select<axis::batch>(target, parents));
    auto entries = entries_of<Device>(
        {parents, tokens, log_probabilities(select_rows(logits, parents), tokens), steps_.append(rows, tokens)});
    const sequences<cpu> on_host = to<cpu>(rows);
    weigh(on_host, entries);
    merge_equal_endings(on_host, entries);
    return continuation_of<Device>(entries);
  }

  /// Keeps only these rows.
  void reorder(std::span<const index_t> kept) {
    steps_.reorder(kept);
    const std::vector<particle> before = std::exchange(rows_, {});
    for (const index_t row : kept) rows_.push_back(before.at(row));
  }

 private:
  struct particle {
    double log_weight = 0;
    double own_part = 0;  ///< What `options_.log_weight` last gave.
    index_t places;       ///< How many of its prompt's particles have not finished.
  };

  /// Systematic resampling within each prompt. It also fills the places of particles that were ruled out.
  std::vector<index_t> resample(const sequences<Device>& context) {
    const auto offsets = to<cpu>(uniform_noise(context, options_.seed, "resampling"));
    const std::vector<particle> before = std::exchange(rows_, {});
    std::vector<index_t> parents;
    for (index_t row = 0; row < context.size();) {
      std::vector<index_t> live;
      double top = -std::numeric_limits<double>::infinity();
      for (const index_t prompt = context.prompt_index(row);
           row < context.size() && context.prompt_index(row) == prompt; ++row) {
        if (before[row].log_weight != discarded_score) top = std::max(top, before[live.emplace_back(row)].log_weight);
      }
      if (live.empty()) continue;
      std::vector<double> weights(live.size());
      std::transform(live.begin(), live.end(), weights.begin(),
                     [&](index_t i) { return std::exp(before[i].log_weight - top); });
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      const double effective = total * total / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
      const auto places = static_cast<double>(before[live[0]].places);
      const bool stay = std::ssize(live) == before[live[0]].places && effective >= options_.resample_below * places;
      double passed = weights[0];
      for (std::size_t i = 0, place = 0; static_cast<double>(place) < places; ++place) {
        const double point = (static_cast<double>(place) + offsets(live[0], 0)) * total / places;
        while (passed <= point && i + 1 < live.size()) passed += weights[++i];
        rows_.push_back(before[parents.emplace_back(live[stay ? place : i])]);
        if (!stay) rows_.back().log_weight = top + std::log(total / places);
      }
    }
    return parents;
  }

  /// Gives the entries their weights, and retires those that end.
  void weigh(const sequences<cpu>& rows, std::span<continuation_entry> entries) {
    std::vector<index_t> finished(rows.prompt_index(rows.size() - 1) + 1);
    for (index_t row = 0; row < rows.size(); ++row) {
      particle& own = rows_[row];
      const double part = options_.log_weight ? options_.log_weight(rows[row]) : 0;
      if (!(part < INFINITY)) throw failure(failure_code::invalid_scores, "log_weight: it gave NaN or infinity");
      own.log_weight += part - std::exchange(own.own_part, part);
      entries[row].score = static_cast<float>(own.log_weight);
      if (entries[row].goes_on()) continue;
      finished.at(rows.prompt_index(row)) += entries[row].score != discarded_score ? 1 : 0;
      own.log_weight = discarded_score;
    }
    for (index_t row = 0; row < rows.size(); ++row) rows_[row].places -= finished.at(rows.prompt_index(row));
  }

  /// Equal sequences end at the same step. The first takes the weights of the others.
  static void merge_equal_endings(const sequences<cpu>& rows, std::span<continuation_entry> entries) {
    std::map<std::pair<index_t, std::vector<token_id>>, std::pair<index_t, double>> firsts;  // With the log of the sum.
    for (index_t row = 0; row < rows.size(); ++row) {
      if (entries[row].reason == finish_reason::none || entries[row].score == discarded_score) continue;
      const double own = entries[row].score;
      const std::span<const token_id> tokens = rows[row].generated;
      const auto [found, is_new] =
          firsts.try_emplace({rows.prompt_index(row), {tokens.begin(), tokens.end()}}, row, own);
      if (is_new) continue;
      auto& [first, sum] = found->second;
      sum = std::max(sum, own) + std::log1p(std::exp(-std::abs(sum - own)));
      entries[first].score = static_cast<float>(sum);
      entries[row].score = discarded_score;
    }
  }

  strategy_steps<Device> steps_;
  particle_options options_;
  std::vector<particle> rows_;
};

}  // namespace gradus
