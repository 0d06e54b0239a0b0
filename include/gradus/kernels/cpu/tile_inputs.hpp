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

template <class Isa, int Bits>
inline constexpr int tile_rows_of<Isa, integer_block<Bits>> = Bits == 8 ? Isa::byte_tile_rows : Isa::narrow_tile_rows;

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/input_rounding.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/quantised.inl"
#define GRADUS_SIMD_MULTIPLIES_BYTES
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

// It builds on the above.
#include <gradus/kernels/cpu/simd/bf16_products.hpp>

namespace gradus::detail {

template <class Isa>
tiled_product tiled_in_bf16(Isa isa, const linear_kernel<bf16_block>& work) {
  return tiled<float>(isa, work, bf16_block::depth, [](const tiled_product& own, const float* row, std::byte* out) {
    round_to_bf16(Isa{}, own, row, out);
  });
}

template <class Block>
tiled_product tiled(const linear_kernel<Block>& work) {
  if constexpr (std::same_as<Block, bf16_block>) {
    if (work.activations == activation_format::bf16) {
#if defined(__x86_64__)
      if (chosen_isa() == isa_level::avx512bf16)
        return tiled<std::uint32_t>(avx512bf16::isa{}, work, 1, &avx512bf16::round_to_pairs);
#endif
      return with_isa([&](auto isa) { return tiled_in_bf16(isa, work); });
    }
  }
  return with_isa([&](auto isa) { return tiled<float>(isa, work, Block::depth); });
}

template <int Bits>
tiled_product tiled(const linear_kernel<integer_block<Bits>>& work) {
  tiled_product product = with_isa_for_bytes([&]<class Isa>(Isa isa) {
    return tiled<rounded_inputs>(isa, work, 1, [](const tiled_product& own, const float* row, std::byte* out) {
      round_to_bytes<integer_block<Bits>>(Isa{}, own, row, out);
    });
  });
  if (Bits == 8 && work.refines && work.bias == nullptr) {
    product.terms = 2;
    product.row_bytes *= 2;
  }
  return product;
}

}  // namespace gradus::detail
