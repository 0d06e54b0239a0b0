#pragma once

// Kernels that work row by row are written once, in terms of a few loops over a row. These are the plain loops;
// kernels/cpu/row_loops.hpp has the SIMD ones, and kernels/gpu/row_loops.hpp those of a GPU. There many threads run a
// kernel's code side by side and share out each loop, so a kernel writes to memory only inside one.

#include <cmath>

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/portable/quantile.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

struct plain_loops {
  template <class Body>
  GRADUS_PORTABLE static void once(Body body) {
    body();
  }

  /// Calls `body` for each position, in any order.
  template <class Body>
  GRADUS_PORTABLE static void each(index_t count, Body body) {
    for (index_t i = 0; i < count; ++i) body(i);
  }

  /// Joins `term(i)` over all positions. Joining `neutral` to a value leaves it as it is.
  template <class T, class Join, class Term>
  GRADUS_PORTABLE static T fold(index_t count, T neutral, Join join, Term term) {
    for (index_t i = 0; i < count; ++i) neutral = join(neutral, term(i));
    return neutral;
  }

  /// Calls `store` with each position and the sum of the terms up to it.
  template <class Term, class Store>
  GRADUS_PORTABLE static void running_sums(index_t count, Term term, Store store) {
    decltype(term(0)) total = 0;
    for (index_t i = 0; i < count; ++i) store(i, total = functions::add{}(total, term(i)));
  }

  GRADUS_PORTABLE static quantile quantile_of(const float* keys, const float* weights, index_t count, double target,
                                              float* scratch) {
    return find_quantile(keys, weights, count, target, scratch);
  }

  /// The position of the first NaN, or else of the first largest value. The row is not empty.
  template <class T>
  GRADUS_PORTABLE static index_t best(const T* values, index_t count) {
    index_t best = 0;
    for (index_t i = 0; i < count; ++i) {
      const arithmetic_t<T> value = values[i];
      if (is_nan(value)) return i;
      if (value > values[best]) best = i;
    }
    return best;
  }

  /// The same for the smallest.
  template <class T>
  GRADUS_PORTABLE static index_t least(const T* values, index_t count) {
    index_t least = 0;
    for (index_t i = 0; i < count && !is_nan(arithmetic_t<T>(values[least])); ++i) {
      if (!(values[i] >= values[least])) least = i;
    }
    return least;
  }

  /// The sum of e^((value - shift) * scale). The terms go to `terms` unless that is null.
  template <class T, class Real>
  GRADUS_PORTABLE static double mass(const T* values, index_t count, Real shift, Real scale, T* terms) {
    double sum = 0;
    for (index_t i = 0; i < count; ++i) {
      const Real term = std::exp((values[i] - shift) * scale);
      if (terms != nullptr) terms[i] = T(term);
      sum += term;
    }
    return sum;
  }

  /// (value - shift) * scale + offset
  template <class T, class Real>
  GRADUS_PORTABLE static void affine(const T* values, index_t count, Real shift, Real scale, Real offset, T* out) {
    for (index_t i = 0; i < count; ++i) out[i] = T((values[i] - shift) * scale + offset);
  }

  /// Copies the values that are not below `floor`, with their ids, and gives their number. A NaN is kept.
  /// Null `ids` count up from `first_id`. The output may be the input.
  GRADUS_PORTABLE static index_t keep(const float* values, const std::int32_t* ids, index_t first_id, index_t count,
                                      float floor, float* kept_values, std::int32_t* kept_ids) {
    index_t kept = 0;
    for (index_t i = 0; i < count; ++i) {
      if (values[i] < floor) continue;
      kept_ids[kept] = ids != nullptr ? ids[i] : static_cast<std::int32_t>(first_id + i);
      kept_values[kept++] = values[i];
    }
    return kept;
  }
};

/// The base of a kernel with a member `template <class Loops> void run(index_t row) const`.
template <class Kernel>
struct row_kernel {
  index_t rows;
  index_t length;

  [[nodiscard]] index_t size() const { return rows; }
  GRADUS_PORTABLE void operator()(index_t row) const {
    static_cast<const Kernel&>(*this).template run<plain_loops>(row);
  }
};

}  // namespace gradus::detail
