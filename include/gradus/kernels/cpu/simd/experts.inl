// The tiles for MXFP4 weights, which are widened exactly, and the sum over a token's experts.

/// The code in the low four bits of each lane. Levels from 2 up are a float's exponent and first digit as they stand;
/// read that way, levels 0 and 1 would be 0.5 and 0.75.
GRADUS_INLINE floats four_bit_floats(words codes) {
  const auto normal = floats(((codes & 7U) + 252U) << 22U);
  const floats small = normal + normal - 1.0F;
  return floats(words(small < normal ? small : normal) | (codes << 28U & float_sign));
}

template <int Rows, int Panels>
[[gnu::noinline]] void multiply_tile(isa /*tag*/, const float* x, const mxfp4_block* panel, const tile& place) {
  constexpr int vectors = Panels * vectors_per_panel;
  const index_t x_stride = place.blocks * mxfp4_block::depth;
  const std::byte* ahead = place.ahead;

  tile_of<floats, Rows, vectors> sums;
  start_tile<Rows, vectors>(sums, place);
  for (const mxfp4_block* end = panel + place.blocks; panel != end; ++panel, ahead += place.ahead_stride) {
    const auto block_of = [&](int v) { return panel + v / vectors_per_panel * place.panel_stride; };
    std::array<floats, vectors> scales;
    GRADUS_UNROLL
    for (int v = 0; v < vectors; ++v) {
      words exponents;
      for (int lane = 0; lane < width; ++lane)
        exponents[lane] = block_of(v)->exponents[v % vectors_per_panel * width + lane];
      scales[v] = floats(exponents << 23U);
    }
    for (index_t plane = 0; plane < std::ssize(panel->planes); ++plane) {
      fetch<Panels, mxfp4_block>(ahead + plane * place.ahead_stride / 4, place.panel_stride);
      std::array<words, vectors> codes;
      GRADUS_UNROLL
      for (int v = 0; v < vectors; ++v)
        codes[v] = load_words(block_of(v)->planes[plane].data() + index_t{v % vectors_per_panel} * width);
      for (int input = 0; input < mxfp4_block::codes_per_word; ++input, ++x) {
        GRADUS_UNROLL
        for (int v = 0; v < vectors; ++v) {
          const floats weights = four_bit_floats(codes[v]) * scales[v];
          codes[v] >>= 4U;
          GRADUS_UNROLL
          for (int row = 0; row < Rows; ++row)
            sums[row][v] = multiply_add(splat(x[row * x_stride]), weights, sums[row][v]);
        }
      }
    }
  }
  finish_tile<Rows, vectors>(sums, place);
}

inline void mix_slots(isa /*tag*/, const mix_kernel work, index_t token) {
  for (index_t i = 0; i < work.length; i += width) {
    floats sum{};
    for (index_t slot = token * work.chosen; slot < (token + 1) * work.chosen; ++slot)
      sum =
          multiply_add(splat(work.weights[slot]), load_first(work.x + slot * work.length + i, work.length - i, 0), sum);
    store_first(work.out + token * work.length + i, work.length - i, sum);
  }
}
