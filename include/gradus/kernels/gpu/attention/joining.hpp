#pragma once

// Attention over a part of the positions leaves, for each head, a record: the weighted sum of their values, then the
// best score, against which the weights were taken, and the sum of the weights.

#include <cmath>

#include <gradus/kernels/gpu/fusion/cells.hpp>
#include <gradus/kernels/portable/functions.hpp>

namespace gradus::detail {

/// e^(score - top), and 0 for a score of -infinity even where all are.
GRADUS_PORTABLE inline float weight_below(float score, float top) {
  return score == -infinity ? 0 : std::exp(score - top);
}

/// What turns weights against `top`, whose sum is `total`, into probabilities. `sink` is -infinity if there is none.
GRADUS_PORTABLE inline float normaliser(float top, float total, float sink) {
  return total == 0 ? 0 : 1 / (total + weight_below(sink, top));
}

/// Joins the records [token][head][split] into out[token][head].
struct join_splits_kernel {
  index_t rows, heads, splits, head_size;
  const float* records;
  const float* sinks;
  float* out;

  [[nodiscard]] index_t size() const { return rows * head_size; }
  [[nodiscard]] GRADUS_PORTABLE index_t record_size() const { return head_size + 2; }
};

inline footprint footprint_of(const join_splits_kernel& work) {
  const index_t length = work.splits * work.record_size();
  return {work.rows,
          work.splits * work.head_size,
          {writes(work.out, work.head_size, work.head_size), reads(work.records, length, length),
           reads(work.sinks, 0, work.heads)}};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const join_splits_kernel& work, row_range rows) {
  const auto size = static_cast<int>(work.head_size);
  const auto stride = static_cast<int>(work.record_size());
  const auto splits = static_cast<int>(work.splits);
  GRADUS_ROLLED
  for (auto cell = static_cast<int>(ThreadBlock::rank()); cell < (rows.end - rows.begin) * size;
       cell += ThreadBlock::size) {
    const index_t row = rows.begin + cell / size;
    const float* first = work.records + row * splits * stride;
    float top = -infinity;
    GRADUS_UNROLLED(8)
    for (int split = 0; split < splits; ++split) top = functions::maximum{}(top, first[split * stride + size]);
    float sum = 0;
    float total = 0;
    GRADUS_UNROLLED(8)
    for (int split = 0; split < splits; ++split) {
      const float* record = first + index_t{split} * stride;
      const float fade = weight_below(record[size], top);
      sum += fade * record[cell % size];
      total += fade * record[size + 1];
    }
    const float sink = work.sinks != nullptr ? work.sinks[row % work.heads] : -infinity;
    work.out[row * size + cell % size] = sum * normaliser(top, total, sink);
  }
}

}  // namespace gradus::detail
