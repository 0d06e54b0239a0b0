#pragma once

// What rows need before a product. Both kernels are fused with those that made the rows.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/gpu/fusion/cells.hpp>
#include <gradus/kernels/gpu/row_loops.hpp>
#include <gradus/kernels/gpu/wide.hpp>
#include <gradus/kernels/weights/quantised.hpp>

namespace gradus::detail {

/// Rounds rows to f16. One that would overflow, as T5's do, is first divided by its `scales[row]`.
struct narrow_rows_kernel {
  index_t rows, length;
  const float* values;
  f16* out;
  float* scales;

  [[nodiscard]] index_t size() const { return rows * length; }
};

inline footprint footprint_of(const narrow_rows_kernel& work) {
  return {work.rows,
          work.length,
          {writes(work.out, work.length, work.length), writes(work.scales, 1, 1),
           reads(work.values, work.length, work.length)}};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const narrow_rows_kernel& work, row_range rows) {
  constexpr float safe = 32768;
  GRADUS_ROLLED
  for (index_t row = rows.begin; row < rows.end; ++row) {
    const float* in = work.values + row * work.length;
    const auto magnitude = [=](index_t i) { return std::fabs(in[i]); };
    const float scale = block_loops<ThreadBlock>::fold(work.length, safe, functions::maximum{}, magnitude) / safe;
    if (ThreadBlock::rank() == 0) work.scales[row] = scale;
    for_each_cell<ThreadBlock>(
        {row, row + 1}, work.length, [=](index_t /*row*/, index_t i) { return in[i] / scale; },
        [&](index_t /*row*/, index_t i, float value) { work.out[row * work.length + i] = f16(value); });
  }
}

/// The rows of a product, each with the matrix that it meets: the only one, or that of its expert.
struct product_rows {
  index_t count;
  const float* x;
  index_t stride;
  index_t repeats = 1;  ///< How many rows in turn read one of `x`.
  const std::byte* only = nullptr;
  const std::byte* const* matrices = nullptr;
  const std::int32_t* experts = nullptr;

  [[nodiscard]] GRADUS_PORTABLE const float* values(index_t row) const { return x + row / repeats * stride; }
  [[nodiscard]] GRADUS_PORTABLE index_t expert(index_t row) const { return experts != nullptr ? experts[row] : 0; }
  [[nodiscard]] GRADUS_PORTABLE const std::byte* matrix(index_t row) const {
    return experts != nullptr ? matrices[experts[row]] : only;
  }
};

/// Integer weights are held turned, so their inputs are multiplied by the matrix's factors and turned too. They stay
/// floats, and are written in the order of the codes, in whole blocks.
struct turn_inputs_kernel {
  product_rows rows;
  index_t inputs;
  index_t factors_at;  ///< In bytes, within a matrix.
  float* out;

  [[nodiscard]] index_t size() const { return rows.count * inputs; }
  [[nodiscard]] GRADUS_PORTABLE index_t padded_inputs() const { return round_up(inputs, turn_length); }
  [[nodiscard]] GRADUS_PORTABLE bool has_no_gaps() const {
    return rows.repeats == 1 && rows.stride == padded_inputs() && rows.stride == inputs;
  }

  /// To a chain, each block is then a row of its own, so that one token can still be shared out.
  [[nodiscard]] GRADUS_PORTABLE index_t blocks_at_once() const {
    return has_no_gaps() ? 1 : padded_inputs() / turn_length;
  }
};

inline footprint footprint_of(const turn_inputs_kernel& work) {
  const product_rows& rows = work.rows;
  const index_t length = work.blocks_at_once() * turn_length;
  const row_memory x = rows.repeats > 1     ? reads(rows.x, 0, rows.count / rows.repeats * rows.stride)
                       : work.has_no_gaps() ? reads(rows.x, length, length)
                                            : reads(rows.x, rows.stride, work.inputs);
  return {rows.count * work.padded_inputs() / length,
          length,
          {writes(work.out, length, length), x, reads(rows.experts, 0, rows.count)}};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const turn_inputs_kernel& work, row_range rows) {
  const index_t blocks = work.padded_inputs() / turn_length;
  const index_t end = rows.end * work.blocks_at_once();
  GRADUS_ROLLED
  for (index_t item = rows.begin * work.blocks_at_once() + ThreadBlock::rank(); item < end; item += ThreadBlock::size) {
    const index_t first = item % blocks * turn_length;
    const float* x = work.rows.values(item / blocks) + first;
    const float* factors = reinterpret_cast<const float*>(work.rows.matrix(item / blocks) + work.factors_at) + first;
    const auto count = static_cast<int>(work.inputs - first < turn_length ? work.inputs - first : turn_length);
    std::array<float, turn_length> values;
    GRADUS_UNROLLED()
    for (int i = 0; i < turn_length; ++i) values[i] = i < count ? x[i] * factors[i] : 0;
    turn(values);
    GRADUS_UNROLLED()
    for (int quad = 0; quad < quads_per_block; ++quad) {
      constexpr int apart = quads_per_block;
      store_wide(work.out + item * turn_length + index_t{4} * quad,
                 std::array{values[quad], values[quad + apart], values[quad + 2 * apart], values[quad + 3 * apart]});
    }
  }
}

}  // namespace gradus::detail
