#pragma once

// Puts activations in the form that the tiles of a format take.

#include <algorithm>
#include <array>

#include <gradus/kernels/cpu/simd/dot_products.hpp>
#include <gradus/kernels/cpu/simd/small_floats.hpp>
#include <gradus/kernels/cpu/tiles.hpp>
#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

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

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/quantised.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Calls `use` with the product, whose rows are padded to whole blocks.
template <class Block>
void with_tile_inputs(const linear_kernel<Block>& work, task_reference<const tiled_product&> use) {
  const index_t inputs = work.weights.inputs;
  const index_t padded = round_up(inputs, Block::depth);
  if (padded == inputs) return use(tiled(work, work.x, inputs));

  const storage x = storage_for<float>(cpu::id, work.rows * padded);
  std::fill_n(x.data<float>(), work.rows * padded, 0.0F);
  for (index_t row = 0; row < work.rows; ++row)
    std::copy_n(work.x + row * inputs, inputs, x.data<float>() + row * padded);
  use(tiled(work, x.data<const float>(), padded));
}

/// The same, with the rows rounded to integers.
template <int Bits, int Depth>
void with_tile_inputs(const linear_kernel<integer_block<Bits, Depth>>& work, task_reference<const tiled_product&> use) {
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
  use(tiled(work, x, blocks));
}

}  // namespace gradus::detail
