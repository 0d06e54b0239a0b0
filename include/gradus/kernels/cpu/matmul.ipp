#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <utility>

#include <gradus/kernels/cpu/matmul.hpp>
#include <gradus/kernels/cpu/tiles.hpp>
#include <gradus/runtime/storage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/matmul.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Packs up to a pair of panels of the right operand, for the kernel of a linear layer.
template <std::same_as<float> T>
void multiply_packed(const matmul_kernel<T>& work, const T* a, const T* b, index_t columns, T* out) {
  using block = float_block<T, 1>;
  const storage scratch = storage_for<block>(cpu::id, 2 * work.depth);
  auto* packed = scratch.data<block>();
  index_t step = 0;
  if (columns == pair_width) step = with_isa([&](auto isa) { return pack_pair(isa, work, b, scratch.data<T>()); });
  for (; step < work.depth; ++step) {
    for (index_t j = 0; j < pair_width; ++j) {
      packed[j / panel_width * work.depth + step].weights[j % panel_width][0] =
          j < columns ? b[step * work.b_depth_stride + j * work.b_column_stride] : 0;
    }
  }
  const linear_kernel<block> product{a, {packed, work.depth, columns}, nullptr, out, work.rows};
  multiply_pairs(with_isa([&](auto isa) { return tiled<float>(isa, product, 1); }), work.columns, 0, 1);
}

template <std::same_as<float> T>
void run_on_cpu(const matmul_kernel<T>& work) {
  constexpr index_t columns_in_cache = 2048;
  const bool worth_packing = work.rows > 1 || (work.b_column_stride != 1 && work.b_depth_stride != 1);
  const index_t pairs = divide_up(work.columns, pair_width);
  const index_t cost = work.depth * (pair_width + 2 * work.rows);
  parallel_for(element_count(work.batch.sizes) * pairs, cost, [&](index_t item, index_t end) {
    while (item < end) {
      const index_t matrix = item / pairs;
      const index_t first = item % pairs * pair_width;
      const auto [a_offset, b_offset] = work.batch.offsets(matrix);
      const T* a = work.a + a_offset;
      const T* b = work.b + b_offset + first * work.b_column_stride;
      T* out = work.out + matrix * work.rows * work.columns + first;
      const index_t left = work.columns - first;
      if (worth_packing || left < pair_width) {
        multiply_packed(work, a, b, std::min<index_t>(pair_width, left), out);
        ++item;
        continue;
      }
      const index_t whole = std::min({left / pair_width, end - item, columns_in_cache / pair_width});
      with_isa([&](auto isa) {
        if (work.b_column_stride == 1) return multiply_row_by_rows(isa, work, a, b, whole * pair_width, out);
        multiply_row_by_columns(isa, work, a, b, whole * pair_width, out);
      });
      item += whole;
    }
  });
}

}  // namespace gradus::detail
