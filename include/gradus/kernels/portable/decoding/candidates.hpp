#pragma once

// A row of scores is dense, or a list of candidates in the order of their ids. A filter narrows either to a list.

#include <cfloat>
#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/row_loops.hpp>

namespace gradus::detail {

/// One row's scores: all of them if `ids` is null, or else a list.
struct candidate_row {
  const float* values;
  const std::int32_t* ids;
  index_t count;

  [[nodiscard]] GRADUS_PORTABLE std::int32_t id(index_t i) const {
    return ids != nullptr ? ids[i] : static_cast<std::int32_t>(i);
  }
};

struct candidate_view {
  const float* values;
  const std::int32_t* ids;
  const std::int32_t* counts;
  index_t vocabulary;
  float temperature;  ///< Still to be divided by.

  GRADUS_PORTABLE candidate_row operator[](index_t row) const {
    if (ids == nullptr) return {values + row * vocabulary, nullptr, vocabulary};
    return {values + row * vocabulary, ids + row * vocabulary, counts[row]};
  }
};

/// What a filter's rule works with: a row in, a list out, and scratch room for three rows.
template <class Loops>
struct sieve {
  candidate_row in;
  float* values;
  std::int32_t* ids;
  float* scratch;
  float temperature;
  index_t at_least;
  index_t row;
  index_t count = 0;

  /// Starts the list afresh with the scores that reach `floor`. Masked ones never do.
  GRADUS_PORTABLE void take(float floor) {
    count = Loops::keep(in.values, in.ids, 0, in.count, finite(floor), values, ids);
  }
  GRADUS_PORTABLE void narrow(float floor) { count = Loops::keep(values, ids, 0, count, floor, values, ids); }

  /// The row's best score. If that is NaN or infinite it becomes the only candidate, for a selector to judge.
  GRADUS_PORTABLE bool find_top(float& top) { return find_top_of(in, top); }

  GRADUS_PORTABLE bool find_top_of(candidate_row row, float& top) {
    const index_t best = Loops::best(row.values, row.count);
    top = row.values[best];
    if (std::fabs(top) <= FLT_MAX) return true;
    keep_only(row.id(best), top);
    return false;
  }

  GRADUS_PORTABLE void keep_only(std::int32_t id, float value) {
    Loops::once([&] {
      ids[0] = id;
      values[0] = value;
    });
    count = 1;
  }

  /// Starts the list afresh with the `k` best and their ties, and gives the lowest of those. The floor rises as the
  /// row goes by, so most of the row is only compared with it.
  GRADUS_PORTABLE float take_best(index_t k) {
    float floor = -FLT_MAX;
    count = 0;
    for (index_t begin = 0, run = k < in.count ? 8 * k + 64 : in.count; begin < in.count; begin += run, run *= 8) {
      run = run < in.count - begin ? run : in.count - begin;
      count += Loops::keep(in.values + begin, in.ids != nullptr ? in.ids + begin : nullptr, begin, run, floor,
                           values + count, ids + count);
      if (count < k) continue;
      if (float top = 0; !find_top_of({values, ids, count}, top)) return top;
      floor = Loops::quantile_of(values, nullptr, count, static_cast<double>(k), scratch).key;
      narrow(floor);
    }
    if (count == 0) keep_only(in.id(0), -infinity);
    return floor;
  }

  /// Takes the scores that reach `floor`, or the `at_least` best if those are more.
  GRADUS_PORTABLE void take_at_least(float floor) {
    take(floor);
    if (count < at_least) take_best(at_least);
  }

  /// The sum of e^((score - top) / temperature) over a row. Its terms go to `terms` unless that is null.
  GRADUS_PORTABLE double mass(candidate_row row, float top, float* terms = nullptr) const {
    return Loops::mass(row.values, row.count, top, 1 / temperature, terms);
  }

  /// The score whose term in that sum is `term`, less a margin so that rounding keeps one that is exactly there.
  [[nodiscard]] GRADUS_PORTABLE float score_of(float top, double term) const {
    return static_cast<float>(top + temperature * (std::log(term) - 1e-6));
  }

  /// The entropy of the list, which must hold every finite score, and its terms in `terms`.
  GRADUS_PORTABLE double entropy(float top, float* terms, double& total) const {
    total = mass({values, ids, count}, top, terms);
    const double surprise = Loops::fold(
        count, 0.0, functions::add{}, [&](index_t i) { return terms[i] * ((double{top} - values[i]) / temperature); });
    return std::log(total) + surprise / total;
  }

 private:
  GRADUS_PORTABLE static float finite(float floor) { return floor > -FLT_MAX ? floor : -FLT_MAX; }
};

template <class Rule>
struct filter_kernel : row_kernel<filter_kernel<Rule>> {
  Rule rule;
  index_t at_least;
  candidate_view in;
  float* values;
  std::int32_t* ids;
  std::int32_t* counts;
  float* scratch;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t first = row * in.vocabulary;
    sieve<Loops> work{in[row], values + first, ids + first, scratch + 3 * first, in.temperature, at_least, row};
    rule.apply(work);
    Loops::once([&] { counts[row] = static_cast<std::int32_t>(work.count); });
  }
};

/// Writes every token's score, with the temperature applied.
struct spread_kernel : row_kernel<spread_kernel> {
  candidate_view in;
  float* out;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const candidate_row list = in[row];
    const float temperature = in.temperature;
    float* dense = out + row * length;
    if (list.count < length) Loops::each(length, [=](index_t i) { dense[i] = -infinity; });
    Loops::each(list.count, [=](index_t i) { dense[list.id(i)] = list.values[i] / temperature; });
  }
};

}  // namespace gradus::detail
