// Products with packed floating-point weights. Every output is one chain of multiply-adds along the inputs, whatever
// the shape of its tile, so a row gives the same bits alone as among many.

inline constexpr int vectors_per_panel = panel_width / width;

template <class T>
GRADUS_INLINE floats weights_of(const float_block<T, 1>& block, int /*input*/, int vector) {
  return widen(isa{}, block.weights[index_t{vector} * width].data());
}

GRADUS_INLINE floats weights_of(const bf16_block& block, int input, int vector) {
  const words pairs = load_words(block.weights[index_t{vector} * width].data());
  return floats(input == 0 ? pairs & 0xFFFF'0000U : pairs << 16);
}

template <class Vector, int Rows, int Vectors>
using tile_of = std::array<std::array<Vector, Vectors>, Rows>;

template <int Rows, int Vectors>
GRADUS_INLINE void start_tile(tile_of<floats, Rows, Vectors>& sums, const tile& place) {
  GRADUS_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const index_t first = index_t{v} * width;
    const floats bias = place.bias != nullptr ? load_first(place.bias + first, place.columns - first, 0) : floats{};
    GRADUS_UNROLL
    for (int row = 0; row < Rows; ++row) sums[row][v] = bias;
  }
}

template <int Rows, int Vectors>
GRADUS_INLINE void finish_tile(const tile_of<floats, Rows, Vectors>& sums, const tile& place) {
  GRADUS_UNROLL
  for (int row = 0; row < Rows; ++row) {
    GRADUS_UNROLL
    for (int v = 0; v < Vectors; ++v) store(place.out + row * place.out_stride + index_t{v} * width, sums[row][v]);
  }
}

/// Asks for one line of each panel.
template <int Panels, class Block>
GRADUS_INLINE void fetch(const std::byte* ahead, index_t panel_stride) {
  GRADUS_UNROLL
  for (int p = 0; p < Panels; ++p) __builtin_prefetch(ahead + p * panel_stride * index_t{sizeof(Block)}, 0, 2);
}

template <int Rows, int Panels, class T, int Depth>
[[gnu::noinline]] void multiply_tile(isa /*tag*/, const float* x, const float_block<T, Depth>* panel,
                                     const tile& place) {
  constexpr int vectors = Panels * vectors_per_panel;
  const index_t blocks = place.blocks;
  const index_t panel_stride = place.panel_stride;
  const index_t x_stride = blocks * Depth;
  const index_t ahead_stride = place.ahead_stride;
  const std::byte* ahead = place.ahead;

  tile_of<floats, Rows, vectors> sums;
  start_tile<Rows, vectors>(sums, place);
  for (const auto* end = panel + blocks; panel != end; ++panel, x += Depth, ahead += ahead_stride) {
    fetch<Panels, float_block<T, Depth>>(ahead, panel_stride);
    GRADUS_UNROLL
    for (int input = 0; input < Depth; ++input) {
      std::array<floats, vectors> weights;
      GRADUS_UNROLL
      for (int v = 0; v < vectors; ++v) {
        weights[v] = weights_of(panel[v / vectors_per_panel * panel_stride], input, v % vectors_per_panel);
      }
      GRADUS_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const floats value = splat(x[row * x_stride + input]);
        GRADUS_UNROLL
        for (int v = 0; v < vectors; ++v) sums[row][v] = multiply_add(value, weights[v], sums[row][v]);
      }
    }
  }
  finish_tile<Rows, vectors>(sums, place);
}
