#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/cpu/simd/dot_products.hpp>
#include <gradus/kernels/cpu/simd/small_floats.hpp>
#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/runtime/launch.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

/// Where a few rows' products with a panel go, and which weights to fetch from memory meanwhile.
struct tile {
  index_t blocks;
  index_t panel_stride;  ///< In blocks, from a pair's first panel to its second.
  const float* bias;
  index_t columns;  ///< How many of `bias` exist. `out` has room for whole panels.
  float* out;
  index_t out_stride;
  const std::byte* ahead;
  index_t ahead_stride;

  [[nodiscard]] tile for_next_panel(index_t block_bytes) const {
    tile next = *this;
    next.columns -= panel_width;
    next.bias = bias != nullptr && next.columns > 0 ? bias + panel_width : nullptr;
    next.out += panel_width;
    next.ahead += panel_stride * block_bytes;
    return next;
  }
};

/// The activations that meet one block, as integers. Beside 8-bit weights they keep 16 bits, which AVX2 multiplies as
/// fast as it can multiply full bytes without overflow.
template <class Block>
struct rounded_inputs {
  using code = std::conditional_t<Block::bits == 8, std::int16_t, std::int8_t>;

  std::array<code, Block::depth> codes;
  float scale;
  std::int32_t offset;  ///< What the weights' `zero` adds to the sum.
};

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/linear.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/quantised.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/pairs.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Multiplies all rows by the pairs of panels [begin, end). `x` holds `x_stride` items for each row.
template <class Isa, class Block, class Input>
void multiply_pairs(Isa isa, const linear_kernel<Block>& work, const Input* x, index_t x_stride, index_t out_stride,
                    index_t begin, index_t end) {
  constexpr index_t block_bytes = sizeof(Block);
  constexpr index_t lead_bytes = 1024;
  const index_t blocks = work.weights.blocks_per_panel();
  const index_t tiles = divide_up(work.rows, tile_rows(isa, work.weights.blocks));
  std::array<float, std::size_t{8} * pair_width> ragged_edge;

  for (index_t pair = begin; pair < end; ++pair) {
    const Block* weights = work.weights.blocks + pair * blocks;
    const index_t column = pair * pair_width;
    const index_t columns = std::min<index_t>(pair_width, work.weights.outputs - column);
    for (index_t i = 0, row = 0; i < tiles; ++i) {
      const index_t rows = work.rows / tiles + (i < work.rows % tiles ? 1 : 0);
      float* out = work.out + row * out_stride + column;
      // A lone tile fetches just ahead of itself. Several share the fetching of the next pair, so that memory is busy
      // for as long as they compute.
      const index_t lead = tiles == 1 ? lead_bytes : (blocks + i * blocks / tiles) * block_bytes;
      tile place{.blocks = blocks,
                 .panel_stride = work.weights.first_block(1),
                 .bias = work.bias != nullptr ? work.bias + column : nullptr,
                 .columns = columns,
                 .out = out,
                 .out_stride = out_stride,
                 .ahead = reinterpret_cast<const std::byte*>(weights) + lead,
                 .ahead_stride = block_bytes / tiles};
      if (columns < pair_width) {
        place.out = ragged_edge.data();
        place.out_stride = pair_width;
      }
      multiply_pair(isa, rows, x + row * x_stride, weights, place);
      for (index_t r = 0; columns < pair_width && r < rows; ++r) {
        std::copy_n(place.out + r * pair_width, columns, out + r * out_stride);
      }
      row += rows;
    }
  }
}

template <class Block, class Input>
void multiply_in_parallel(const linear_kernel<Block>& work, const Input* x, index_t x_stride) {
  parallel_for(work.weights.pairs(), work.weights.inputs * (8 + 2 * work.rows), [&](index_t begin, index_t end) {
    with_isa([&](auto isa) { multiply_pairs(isa, work, x, x_stride, work.weights.outputs, begin, end); });
  });
}

template <class T, int Depth>
void run_on_cpu(const linear_kernel<float_block<T, Depth>>& work) {
  const index_t inputs = work.weights.inputs;
  const index_t padded = round_up(inputs, Depth);
  if (padded == inputs) return multiply_in_parallel(work, work.x, inputs);

  const storage x = storage_for<float>(cpu::id, work.rows * padded);
  std::fill_n(x.data<float>(), work.rows * padded, 0.0F);
  for (index_t row = 0; row < work.rows; ++row)
    std::copy_n(work.x + row * inputs, inputs, x.data<float>() + row * padded);
  multiply_in_parallel(work, x.data<const float>(), padded);
}

template <int Bits, int Depth>
void run_on_cpu(const linear_kernel<integer_block<Bits, Depth>>& work) {
  using inputs_type = rounded_inputs<integer_block<Bits, Depth>>;
  const index_t inputs = work.weights.inputs;
  const index_t blocks = work.weights.blocks_per_panel();
  const storage memory = storage_for<inputs_type>(cpu::id, work.rows * blocks);
  auto* x = memory.data<inputs_type>();
  parallel_for(work.rows, inputs, [&](index_t begin, index_t end) {
    with_isa([&](auto isa) {
      for (index_t row = begin; row < end; ++row) round_row(isa, work.x + row * inputs, inputs, x + row * blocks);
    });
  });
  multiply_in_parallel(work, x, blocks);
}

}  // namespace gradus::detail
