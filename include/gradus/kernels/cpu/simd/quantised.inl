// Products with block-scaled weights. The sums of integers are exact, and are scaled and added in one order, so a row
// gives the same bits alone as among many, on any instruction set.

/// How many quads are summed before their sums are widened.
template <class Block>
inline constexpr int run_of = sizeof(byte_sums{}[0]) == 2 ? Block::short_run : Block::quads_per_scale;

/// The codes as `add_byte_products` takes them.
template <class Block>
GRADUS_INLINE words as_operand(words codes) {
  return takes_signed_codes && Block::bits == 8 ? codes ^ in_each_byte(0x80) : codes;
}

/// Gives each run of quads the sum that cancels what the weights' `zero` adds to it.
template <class Block>
GRADUS_INLINE void set_offsets(rounded_inputs& x) {
  constexpr int run = run_of<Block>;
  constexpr int span = std::max(run, width);
  GRADUS_UNROLL
  for (int first = 0; first < quads_per_block; first += span) {
    byte_sums sums{};
    GRADUS_UNROLL
    for (int quad = first; quad < first + span; quad += width)
      sums =
          add_byte_products(sums, as_operand<Block>(words{} + in_each_byte(Block::zero)), load_words(&x.quads[quad]));
    sums = sums_across<std::min(run, width)>(sums);
    GRADUS_UNROLL
    for (int lane = 0; lane < width; lane += run) x.offsets[(first + lane) / run] = words(-sums)[lane];
  }
}

template <int Bits>
void round_row(isa /*tag*/, const float* x, const packed_matrix<integer_block<Bits>>& weights, rounded_inputs* out) {
  round_blocks<Bits == 8>(x, weights.inputs, weights.factors(), out);
  for (index_t block = 0; block < weights.blocks_per_panel(); ++block) set_offsets<integer_block<Bits>>(out[block]);
}

/// The vector form of the unpacking in `integer_block::weights_of`.
template <class Block>
GRADUS_INLINE words codes_of(const Block& block, int quad, int vector) {
  const auto* planes = block.planes.data() + quad / Block::group_quads * Block::group_planes;
  const int member = quad % Block::group_quads;
  if (member < Block::group_planes) return load_words(planes[member].data() + vector * width) & Block::code_mask;
  words codes{};
  GRADUS_UNROLL
  for (int i = 0; i < Block::group_planes; ++i) {
    const int place = i * Block::spare_bits;
    codes |= load_words(planes[i].data() + vector * width) >> (Block::bits - place) & Block::spare_mask << place;
  }
  return codes;
}

/// One block of each panel of a tile, with the rows' inputs for it.
template <int Rows, int Vectors, class Block>
struct block_walk {
  const rounded_inputs* x;
  const Block* panel;
  index_t x_stride, panel_stride;
  const std::byte* ahead;
  index_t ahead_step;

  [[nodiscard]] GRADUS_INLINE const Block& block_of(int vector) const {
    return panel[vector / vectors_per_panel * panel_stride];
  }

  /// A block takes many lines of memory. Asking for them all at once would stall the arithmetic, so each plane asks for
  /// one.
  GRADUS_INLINE void fetch_next() { fetch<Vectors / vectors_per_panel, Block>(ahead += ahead_step, panel_stride); }

  /// The sums of the run of quads from `first` on.
  GRADUS_INLINE tile_of<byte_sums, Rows, Vectors> sums_of_run(int first) {
    tile_of<byte_sums, Rows, Vectors> sums;
    GRADUS_UNROLL
    for (int quad = first; quad < first + run_of<Block>; ++quad) {
      if (quad % Block::group_quads < Block::group_planes) fetch_next();
      std::array<words, Vectors> codes;
      GRADUS_UNROLL
      for (int v = 0; v < Vectors; ++v)
        codes[v] = as_operand<Block>(codes_of(block_of(v), quad, v % vectors_per_panel));
      GRADUS_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const words inputs = x[row * x_stride].quads[quad] + words{};
        const auto offset = byte_sums(x[row * x_stride].offsets[first / run_of<Block>] + words{});
        GRADUS_UNROLL
        for (int v = 0; v < Vectors; ++v)
          sums[row][v] = add_byte_products(quad == first ? offset : sums[row][v], codes[v], inputs);
      }
    }
    return sums;
  }

  /// The sums of the quads that share a scale.
  GRADUS_INLINE tile_of<ints, Rows, Vectors> sums_for_scale(int index) {
    tile_of<ints, Rows, Vectors> sums{};
    GRADUS_UNROLL
    for (int quad = 0; quad < Block::quads_per_scale; quad += run_of<Block>) {
      const auto run = sums_of_run(index * Block::quads_per_scale + quad);
      GRADUS_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        ints& sum = sums[i / Vectors][i % Vectors];
        sum = settled(sum + widened(run[i / Vectors][i % Vectors]));
      }
    }
    return sums;
  }

  GRADUS_INLINE void add_to(tile_of<floats, Rows, Vectors>& totals) {
    tile_of<floats, Rows, Vectors> scaled;
    GRADUS_UNROLL
    for (int index = 0; index < Block::scale_count; ++index) {
      const auto sums = sums_for_scale(index);
      GRADUS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const floats scales = widen(isa{}, block_of(v).scales[index].data() + v % vectors_per_panel * width);
        GRADUS_UNROLL
        for (int row = 0; row < Rows; ++row) {
          const floats sum = __builtin_convertvector(sums[row][v], floats);
          scaled[row][v] = index == 0 ? sum * scales : multiply_add(sum, scales, scaled[row][v]);
          if (index + 1 == Block::scale_count)
            totals[row][v] = multiply_add(scaled[row][v], splat(x[row * x_stride].scale), totals[row][v]);
        }
      }
    }
  }
};

template <int Rows, int Panels, int Bits>
[[gnu::noinline]] void multiply_tile(isa /*tag*/, const rounded_inputs* x, const integer_block<Bits>* panel,
                                     const tile& place) {
  using format = integer_block<Bits>;
  constexpr int vectors = Panels * vectors_per_panel;
  const index_t blocks = place.blocks;
  const index_t ahead_stride = place.ahead_stride;
  block_walk<Rows, vectors, format> walk{
      x, panel, blocks, place.panel_stride, place.ahead, ahead_stride / (format::plane_count + 1)};

  tile_of<floats, Rows, vectors> totals;
  start_tile<Rows, vectors>(totals, place);
  for (const std::byte* ahead = place.ahead; walk.panel != panel + blocks;
       ++walk.panel, ++walk.x, ahead += ahead_stride) {
    fetch<Panels, format>(walk.ahead = ahead, walk.panel_stride);
    walk.add_to(totals);
  }
  finish_tile<Rows, vectors>(totals, place);
}
