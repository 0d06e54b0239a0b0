// Products with block-scaled weights. Each block's integer sum is exact, and the blocks are added in their order, so a
// row gives the same bits alone as among many.

/// Rounds one row of activations, block by block. A block with a NaN or an infinity gets NaN as its scale.
template <class Block>
void round_row(isa /*tag*/, const float* x, index_t inputs, rounded_inputs<Block>* out) {
  using code = typename rounded_inputs<Block>::code;
  constexpr float limit = std::numeric_limits<code>::max();
  constexpr int vectors = Block::depth / width;
  for (index_t first = 0; first < inputs; first += Block::depth, ++out) {
    std::array<floats, vectors> values;
    floats largest{};
    floats probe{};
    GRADUS_UNROLL
    for (int v = 0; v < vectors; ++v) {
      values[v] = load_first(x + first + index_t{v} * width, inputs - first - index_t{v} * width, 0);
      largest = larger(largest, magnitude(values[v]));
      probe += values[v];
    }
    const float scale = std::max(largest_lane(largest) / limit, std::numeric_limits<float>::min());
    std::array<std::int32_t, Block::depth> wide;
    words total{};
    GRADUS_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const words codes = nearest_integers(values[v] * (1 / scale));
      std::memcpy(wide.data() + index_t{v} * width, &codes, sizeof codes);
      total += codes;
    }
    for (int i = 0; i < Block::depth; ++i) out->codes[i] = static_cast<code>(wide[i]);
    out->scale = scale + 0 * sum_of_lanes(probe);
    out->offset = static_cast<std::int32_t>(0 - Block::zero * sum_of_lanes(total));
  }
}

GRADUS_INLINE words splat_lane(const void* p) {
  std::uint32_t lane;
  std::memcpy(&lane, p, sizeof lane);
  return lane + words{};
}

/// The vector form of the unpacking in `integer_block::at`.
template <class Block>
GRADUS_INLINE words codes_of(const Block& block, int group, int member, int vector) {
  const auto* planes = block.planes.data() + group * Block::group_planes;
  if (member < Block::group_planes) return load_words(planes[member].data() + vector * width) & Block::code_mask;
  words codes{};
  GRADUS_UNROLL
  for (int i = 0; i < Block::group_planes; ++i) {
    const int place = i * Block::spare_bits;
    codes |= load_words(planes[i].data() + vector * width) >> (Block::bits - place) & Block::spare_mask << place;
  }
  return codes;
}

/// A block takes many lines of memory. Asking for them all at once would stall the arithmetic, so each quad asks for
/// one.
struct block_walk {
  index_t blocks;
  index_t panel_stride;
  const std::byte* ahead;
  index_t ahead_quad;

  template <int Vectors, class Block>
  GRADUS_INLINE void fetch_next() {
    fetch<Vectors / vectors_per_panel, Block>(ahead += ahead_quad, panel_stride);
  }
};

/// One block's sums for a tile, from byte inputs.
template <int Rows, int Vectors, class Block>
  requires(Block::bits < 8)
GRADUS_INLINE void add_block(tile_of<ints, Rows, Vectors>& sums, const rounded_inputs<Block>* x, const Block* panel,
                             block_walk walk) {
  constexpr int run = std::numeric_limits<std::int16_t>::max() / (2 * 127 * (2 * Block::zero - 1));
  GRADUS_UNROLL
  for (int first = 0; first < Block::quads; first += run) {
    tile_of<byte_sums, Rows, Vectors> partial{};
    GRADUS_UNROLL
    for (int quad = first; quad < first + run; ++quad) {
      walk.fetch_next<Vectors, Block>();
      std::array<words, Vectors> codes;
      GRADUS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        codes[v] = codes_of(panel[v / vectors_per_panel * walk.panel_stride], quad / Block::group_quads,
                            quad % Block::group_quads, v % vectors_per_panel);
      }
      GRADUS_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const words inputs = splat_lane(x[row * walk.blocks].codes.data() + index_t{4} * quad);
        GRADUS_UNROLL
        for (int v = 0; v < Vectors; ++v) partial[row][v] = add_byte_products(partial[row][v], codes[v], inputs);
      }
    }
    GRADUS_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] += widened(partial[i / Vectors][i % Vectors]);
  }
}

/// The same from 16-bit inputs. A quad's even bytes and its odd bytes are each a pair of words.
template <int Rows, int Vectors>
GRADUS_INLINE void add_block(tile_of<ints, Rows, Vectors>& sums, const rounded_inputs<q8_block>* x,
                             const q8_block* panel, block_walk walk) {
  GRADUS_PRAGMA(GCC unroll 2)
  for (index_t quad = 0; quad < q8_block::quads; ++quad) {
    walk.fetch_next<Vectors, q8_block>();
    GRADUS_UNROLL
    for (int odd = 0; odd < 2; ++odd) {
      std::array<shorts, Vectors> codes;
      GRADUS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const auto& plane = panel[v / vectors_per_panel * walk.panel_stride].planes[quad];
        const auto both = unsigned_shorts(load_words(plane.data() + index_t{v % vectors_per_panel} * width));
        codes[v] = shorts(odd != 0 ? both >> 8 : both & 0xFF);
      }
      GRADUS_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const auto inputs = shorts(splat_lane(x[row * walk.blocks].codes.data() + 4 * quad + index_t{2} * odd));
        GRADUS_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[row][v] = add_word_products(sums[row][v], codes[v], inputs);
      }
    }
  }
}

template <int Rows, int Panels, class Block>
[[gnu::noinline]] void multiply_tile(isa /*tag*/, const rounded_inputs<Block>* x, const Block* panel,
                                     const tile& place) {
  constexpr int vectors = Panels * vectors_per_panel;
  block_walk walk{place.blocks, place.panel_stride, place.ahead, place.ahead_stride / (Block::quads + 1)};

  tile_of<floats, Rows, vectors> totals;
  start_tile<Rows, vectors>(totals, place);
  for (const Block* end = panel + walk.blocks; panel != end; ++panel, ++x, walk.ahead += place.ahead_stride) {
    fetch<Panels, Block>(walk.ahead, walk.panel_stride);
    tile_of<ints, Rows, vectors> sums;
    GRADUS_UNROLL
    for (int i = 0; i < Rows * vectors; ++i)
      sums[i / vectors][i % vectors] = ints{} + x[i / vectors * walk.blocks].offset;
    add_block<Rows, vectors>(sums, x, panel, walk);
    GRADUS_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const floats scales =
          widen(isa{}, panel[v / vectors_per_panel * walk.panel_stride].scales.data() + v % vectors_per_panel * width);
      GRADUS_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const floats sum = __builtin_convertvector(sums[row][v], floats);
        totals[row][v] = multiply_add(sum, scales * x[row * walk.blocks].scale, totals[row][v]);
      }
    }
  }
  finish_tile<Rows, vectors>(totals, place);
}

template <int Bits, int Depth>
constexpr index_t tile_rows(isa /*tag*/, const integer_block<Bits, Depth>* /*blocks*/) {
  return std::min(max_tile_rows, (Bits == 8 ? 10 : 8) / vectors_per_panel);
}
