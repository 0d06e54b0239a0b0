#pragma once

// What a layer needs beside a matmul when its weights are a row-major matrix.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/row_loops.hpp>
#include <gradus/runtime/fault.hpp>

namespace gradus::detail {

/// Reads one row of a row-major matrix for each id, as floats.
template <class T>
struct table_kernel {
  const T* table;
  index_t rows, length;
  const std::int32_t* ids;
  index_t count;
  float* out;
  fault* faults;

  [[nodiscard]] index_t size() const { return count * length; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t id = ids[item / length];
    const bool exists = id >= 0 && id < rows;
    if (!exists) faults->record(fault::bad_index, "embedding", id, rows);
    out[item] = exists ? static_cast<float>(table[id * length + item % length]) : 0;
  }
};

/// Rounds rows to f16. One that would overflow, as T5's do, is first divided by its `scales[row]`.
struct narrow_rows_kernel : row_kernel<narrow_rows_kernel> {
  const float* values;
  f16* out;
  float* scales;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    constexpr float safe = 32768;
    const index_t first = row * length;
    const auto magnitude = [&](index_t i) { return std::fabs(values[first + i]); };
    const float scale = Loops::fold(length, safe, functions::maximum{}, magnitude) / safe;
    Loops::each(length, [&](index_t i) {
      out[first + i] = f16(values[first + i] / scale);
      if (i == 0) scales[row] = scale;
    });
  }
};

}  // namespace gradus::detail
