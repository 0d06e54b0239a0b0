#pragma once

// Products of bf16 with bf16 on AVX-512. The instruction is two fused multiply-adds, that of the upper halves first, so
// the sums have the bits of the plain tile's.

#include <cstdint>

#include <gradus/kernels/cpu/tiles.hpp>

#if defined(__x86_64__)
#include <immintrin.h>

GRADUS_BEGIN_AVX512_BF16
namespace gradus::detail::avx512bf16 {

/// Two inputs to a word, as in a block.
inline void round_row(isa /*tag*/, const float* x, const packed_matrix<bf16_block>& weights, std::uint32_t* out) {
  using both [[gnu::vector_size(64)]] = std::uint64_t;
  using pairs [[gnu::vector_size(32)]] = std::uint32_t;
  for (index_t i = 0; i < weights.inputs; i += width) {
    const auto rounded = both(nearest_normal_bf16(load_first(x + i, weights.inputs - i, 0)));
    const pairs joined = __builtin_convertvector(rounded | rounded >> 48, pairs);
    const auto count = static_cast<unsigned>(std::min<index_t>(divide_up(weights.inputs - i, 2), width / 2));
    _mm256_mask_storeu_epi32(out + i / 2, static_cast<__mmask8>((1U << count) - 1), __m256i(joined));
  }
}

template <int Rows, int Panels>
[[gnu::noinline]] void multiply_tile(isa /*tag*/, const std::uint32_t* x, const bf16_block* panel, const tile& place) {
  const index_t blocks = place.blocks;
  const index_t panel_stride = place.panel_stride;
  const index_t ahead_stride = place.ahead_stride;
  const std::byte* ahead = place.ahead;

  tile_of<floats, Rows, Panels> sums;
  start_tile<Rows, Panels>(sums, place);
  for (const bf16_block* end = panel + blocks; panel != end; ++panel, ++x, ahead += ahead_stride) {
    fetch<Panels, bf16_block>(ahead, panel_stride);
    std::array<words, Panels> weights;
    GRADUS_UNROLL
    for (int p = 0; p < Panels; ++p) weights[p] = load_words(panel + p * panel_stride);
    GRADUS_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const words inputs = x[row * blocks] + words{};
      GRADUS_UNROLL
      for (int p = 0; p < Panels; ++p)
        sums[row][p] = _mm512_dpbf16_ps(sums[row][p], __m512bh(weights[p]), __m512bh(inputs));
    }
  }
  finish_tile<Rows, Panels>(sums, place);
}

}  // namespace gradus::detail::avx512bf16
GRADUS_END_TARGET

#endif
