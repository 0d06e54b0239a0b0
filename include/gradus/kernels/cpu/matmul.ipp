#pragma once

#include <algorithm>
#include <concepts>

#include <gradus/kernels/cpu/matmul.hpp>
#include <gradus/kernels/cpu/tiles.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

/// Packs the right operand, a pair of panels at a time, for the kernel of a linear layer.
template <std::same_as<float> T>
void run_on_cpu(const matmul_kernel<T>& work) {
  using block = float_block<T, 1>;
  const index_t pairs = divide_up(work.columns, pair_width);
  const index_t cost = work.depth * (pair_width + 2 * work.rows);
  parallel_for(element_count(work.batch.sizes) * pairs, cost, [&](index_t begin, index_t end) {
    const storage scratch = storage_for<block>(cpu::id, 2 * work.depth);
    auto* packed = scratch.data<block>();
    for (index_t item = begin; item < end; ++item) {
      const index_t matrix = item / pairs;
      const index_t first = item % pairs * pair_width;
      const index_t columns = std::min<index_t>(pair_width, work.columns - first);
      const auto [a_offset, b_offset] = work.batch.offsets(matrix);
      const T* b = work.b + b_offset + first * work.b_column_stride;
      for (index_t i = 0; i < work.depth; ++i) {
        for (index_t j = 0; j < pair_width; ++j) {
          packed[j / panel_width * work.depth + i].weights[j % panel_width][0] =
              j < columns ? b[i * work.b_depth_stride + j * work.b_column_stride] : 0;
        }
      }
      T* out = work.out + matrix * work.rows * work.columns + first;
      const linear_kernel<block> product{work.a + a_offset, {packed, work.depth, columns}, nullptr, out, work.rows};
      multiply_pairs(tiled(product, product.x, work.depth), work.columns, 0, 1);
    }
  });
}

}  // namespace gradus::detail
