#pragma once

// Chooses the tiles for a format, and the form in which they take their activations.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>

#include <gradus/kernels/cpu/simd/dot_products.hpp>
#include <gradus/kernels/cpu/simd/small_floats.hpp>
#include <gradus/kernels/cpu/tiles.hpp>
#include <gradus/kernels/weights/quantised.hpp>

namespace gradus::detail {

/// The activations that meet one block of integers, turned and rounded to bytes.
struct rounded_inputs {
  std::array<std::uint32_t, quads_per_block> quads;
  std::array<std::uint32_t, 4> offsets;  ///< What the sums of each run of quads start from.
  float scale;
};

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/input_rounding.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/quantised.inl"
#define GRADUS_SIMD_MULTIPLIES_BYTES
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

// It builds on the above.
#include <gradus/kernels/cpu/simd/bf16_products.hpp>

namespace gradus::detail {

/// For tiles that take `Input`, of which `round_row` makes `per_block` for each block.
template <class Input, class Isa, class Block>
tiled_product with_rounded_rows(Isa isa, const linear_kernel<Block>& work, index_t per_block) {
  tiled_product product = tiled<Input>(isa, work, per_block);
  product.reads_rows_as_they_are = false;
  product.prepare_row = [](const tiled_product& own, const float* row, std::byte* out) {
    round_row(Isa{}, row, packed_matrix<Block>{reinterpret_cast<const Block*>(own.weights), own.inputs, own.outputs},
              reinterpret_cast<Input*>(out));
  };
  return product;
}

template <class Block>
tiled_product tiled(const linear_kernel<Block>& work) {
  if constexpr (std::same_as<Block, bf16_block>) {
    if (work.activations == activation_format::bf16) {
#if defined(__x86_64__)
      if (chosen_isa() == isa_level::avx512bf16) return with_rounded_rows<std::uint32_t>(avx512bf16::isa{}, work, 1);
#endif
      return with_isa([&](auto isa) { return with_rounded_rows<float>(isa, work, Block::depth); });
    }
  }
  return with_isa([&](auto isa) { return tiled<float>(isa, work, Block::depth); });
}

template <int Bits>
tiled_product tiled(const linear_kernel<integer_block<Bits>>& work) {
  return with_isa_for_bytes([&](auto isa) { return with_rounded_rows<rounded_inputs>(isa, work, 1); });
}

}  // namespace gradus::detail
