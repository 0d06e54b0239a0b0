#pragma once

// The rules of top-k, top-p and their kin. None of them sorts.

#include <cfloat>
#include <cmath>

#include <gradus/kernels/portable/decoding/candidates.hpp>
#include <gradus/kernels/portable/quantile.hpp>

namespace gradus::detail::filters {

/// A sum that is meant to meet its target exactly must not miss it by rounding.
inline constexpr double within_rounding = 1 - 5e-7;

struct only_best {
  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    const index_t best = Loops::best(row.in.values, row.in.count);
    row.keep_only(row.in.id(best), row.in.values[best]);
  }
};

struct top_k {
  index_t k;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    row.take_best(k > row.at_least ? k : row.at_least);
  }
};

struct min_p {
  double p;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    if (float top = 0; row.find_top(top)) row.take_at_least(row.score_of(top, p));
  }
};

/// With `adaptive`, the cutoff is eta's: it falls as the entropy rises.
struct epsilon {
  double cutoff;
  bool adaptive;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    float top = 0;
    if (!row.find_top(top)) return;
    double total = 0;
    double least = cutoff;
    if (adaptive) {
      row.take(-infinity);
      least = std::fmin(cutoff, std::sqrt(cutoff) * std::exp(-row.entropy(top, row.scratch, total)));
    } else {
      total = row.mass(row.in, top);
    }
    row.take_at_least(row.score_of(top, least * total));
  }
};

struct top_p {
  double p;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    float top = 0;
    if (!row.find_top(top)) return;
    const double total = row.mass(row.in, top);
    const double wanted = p * total * within_rounding;

    // Terms below spare / n cannot add up to the spare mass. Usually a far higher floor will do, so try that first.
    float* terms = row.scratch + 2 * row.in.count;
    const double spare = total - wanted;
    row.take(row.score_of(top, std::fmin(1, spare / 256)));
    if (row.mass({row.values, row.ids, row.count}, top, terms) < wanted) {
      row.take(row.score_of(top, spare / static_cast<double>(row.in.count)));
      row.mass({row.values, row.ids, row.count}, top, terms);
    }
    const quantile cut = Loops::quantile_of(row.values, terms, row.count, wanted, row.scratch);
    row.narrow(cut.key);

    // Equal scores at the cut are split as transformers' ascending sort splits them: the lower ids go.
    const index_t surplus = cut.ties - cut.ties_needed;
    if (row.count - surplus < row.at_least) {
      const float floor = row.take_best(row.at_least);
      drop_first_ties(row, floor, row.count - row.at_least);
    } else {
      drop_first_ties(row, cut.key, surplus);
    }
  }

  template <class Loops>
  GRADUS_PORTABLE static void drop_first_ties(sieve<Loops>& row, float tied, index_t surplus) {
    if (surplus <= 0) return;
    Loops::running_sums(
        row.count, [&](index_t i) { return index_t{row.values[i] == tied ? 1 : 0}; },
        [&](index_t i, index_t ties) {
          if (row.values[i] == tied && ties <= surplus) row.values[i] = -infinity;
        });
    row.narrow(tied);
  }
};

struct typical {
  double mass;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    float top = 0;
    if (!row.find_top(top)) return;
    row.take(-infinity);
    float* terms = row.scratch + 2 * row.in.count;
    double total = 0;
    const double entropy = row.entropy(top, terms, total);
    const double typical_score = top - row.temperature * (entropy - std::log(total));
    const auto closeness = [&](index_t i) {
      return static_cast<float>(-std::fmin(std::fabs(row.values[i] - typical_score), FLT_MAX));
    };
    const auto closeness_at = [&](const float* weights, double target) {
      Loops::each(row.count, [&](index_t i) { row.scratch[i] = closeness(i); });
      return Loops::quantile_of(row.scratch, weights, row.count, target, row.scratch).key;
    };

    float floor = closeness_at(terms, mass * total * within_rounding);
    if (row.at_least > 1) floor = std::fmin(floor, closeness_at(nullptr, static_cast<double>(row.at_least)));
    Loops::each(row.count, [&](index_t i) { row.values[i] = closeness(i) < floor ? -infinity : row.values[i]; });
    row.narrow(-FLT_MAX);
  }
};

struct top_n_sigma {
  double n;

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    float top = 0;
    if (!row.find_top(top)) return;
    row.take(-infinity);
    const auto average = [&](auto term) {
      return Loops::fold(row.count, 0.0, functions::add{}, term) / static_cast<double>(row.count);
    };
    const double mean = average([&](index_t i) { return double{row.values[i]}; });
    const double variance = average([&](index_t i) { return (row.values[i] - mean) * (row.values[i] - mean); });
    row.take_at_least(static_cast<float>(top - n * std::sqrt(variance)));
  }
};

struct exclude_top_choices {
  double probability, threshold;
  const float* draws;  ///< One for each row.

  template <class Loops>
  GRADUS_PORTABLE void apply(sieve<Loops>& row) const {
    float top = 0;
    if (!row.find_top(top)) return;
    row.take(-infinity);
    if (draws[row.row] > probability) return;
    const float floor = row.score_of(top, threshold * row.mass({row.values, row.ids, row.count}, top));
    const auto likely_score = [&](index_t i) { return double{row.values[i] >= floor ? row.values[i] : top}; };
    const double lowest = Loops::fold(row.count, double{top}, functions::minimum{}, likely_score);
    const auto stays = [&](index_t i) { return row.values[i] <= lowest ? 1.0 : 0.0; };
    if (Loops::fold(row.count, 0.0, functions::add{}, stays) < static_cast<double>(row.at_least)) return;
    Loops::each(row.count, [&](index_t i) { row.values[i] = row.values[i] > lowest ? -infinity : row.values[i]; });
    row.narrow(-FLT_MAX);
  }
};

}  // namespace gradus::detail::filters
