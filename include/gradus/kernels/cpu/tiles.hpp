#pragma once

// Products with packed weights, a tile of rows at a time. tile_inputs.hpp adds those with rounded activations.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>

#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/weights/panels.hpp>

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

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/linear.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// A product without its types, so that one loop over tiles serves every format and instruction set.
struct tiled_product {
  void (*multiply)(index_t rows, const std::byte* x, const std::byte* pair, const tile& place);

  /// Writes `row_bytes` in the form that `multiply` takes. It may depend on the weights.
  void (*prepare_row)(const tiled_product& product, const float* row, std::byte* out);
  bool reads_rows_as_they_are;

  index_t tile_rows, lead_bytes;
  index_t terms;  ///< How many of a tile's rows a prepared row fills. Their products are added.
  index_t rows, inputs, outputs;
  const std::byte* x;  ///< The prepared rows.
  index_t row_bytes;
  const std::byte* weights;
  index_t block_bytes, blocks, panel_stride;
  const float* bias;
  float* out;
};

template <class Isa, class Block>
inline constexpr int tile_rows_of = Isa::tile_rows;

/// Multiplies a tile's rows by a pair of panels: both at once if the sums fit the registers.
template <class Isa, class Input, class Block>
void multiply_pair(index_t rows, const std::byte* first_row, const std::byte* weights, const tile& place) {
  const auto* x = reinterpret_cast<const Input*>(first_row);
  const auto* pair = reinterpret_cast<const Block*>(weights);
  with_count<tile_rows_of<Isa, Block>>(rows, [&]<int Rows>() {
    if constexpr (Rows <= Isa::paired_tile_rows) {
      multiply_tile<Rows, 2>(Isa{}, x, pair, place);
    } else {
      multiply_tile<Rows, 1>(Isa{}, x, pair, place);
      multiply_tile<Rows, 1>(Isa{}, x, pair + place.panel_stride, place.for_next_panel(sizeof *pair));
    }
  });
}

inline void pad_row(const tiled_product& product, const float* row, std::byte* out) {
  auto* padded = reinterpret_cast<float*>(out);
  std::fill(std::copy_n(row, product.inputs, padded), padded + product.row_bytes / index_t{sizeof(float)}, 0.0F);
}

/// For tiles that take `per_block` items of `Input` for each block: by default, the floats themselves.
template <class Input, class Isa, class Block>
tiled_product tiled(Isa /*tag*/, const linear_kernel<Block>& work, index_t per_block,
                    decltype(tiled_product::prepare_row) prepare = nullptr) {
  return {.multiply = &multiply_pair<Isa, Input, Block>,
          .prepare_row = prepare != nullptr ? prepare : &pad_row,
          .reads_rows_as_they_are = prepare == nullptr && work.weights.inputs % Block::depth == 0,
          .tile_rows = tile_rows_of<Isa, Block>,
          .lead_bytes = Isa::lead_bytes,
          .terms = 1,
          .rows = work.rows,
          .inputs = work.weights.inputs,
          .outputs = work.weights.outputs,
          .x = reinterpret_cast<const std::byte*>(work.x),
          .row_bytes = work.weights.blocks_per_panel() * per_block * index_t{sizeof(Input)},
          .weights = reinterpret_cast<const std::byte*>(work.weights.blocks),
          .block_bytes = sizeof(Block),
          .blocks = work.weights.blocks_per_panel(),
          .panel_stride = work.weights.first_block(1),
          .bias = work.bias,
          .out = work.out};
}

/// Multiplies all rows by the pairs of panels [begin, end).
[[gnu::noinline]] inline void multiply_pairs(const tiled_product& work, index_t out_stride, index_t begin,
                                             index_t end) {
  const index_t blocks = work.blocks;
  const index_t block_bytes = work.block_bytes;
  const index_t tiles = divide_up(work.rows, work.tile_rows / work.terms);
  const index_t ahead_stride = tiles > 0 ? block_bytes / tiles : 0;
  std::array<float, std::size_t{8} * pair_width> aside;

  for (index_t pair = begin; pair < end; ++pair) {
    const std::byte* weights = work.weights + pair * blocks * block_bytes;
    const index_t column = pair * pair_width;
    const index_t columns = std::min<index_t>(pair_width, work.outputs - column);
    for (index_t i = 0, row = 0; i < tiles; ++i) {
      const index_t rows = work.rows / tiles + (i < work.rows % tiles ? 1 : 0);
      float* out = work.out + row * out_stride + column;
      // A lone tile fetches just ahead of itself. Several share the fetching of the next pair, so that memory is busy
      // for as long as they compute.
      const index_t lead = tiles == 1 ? work.lead_bytes : (blocks + i * blocks / tiles) * block_bytes;
      tile place{.blocks = blocks,
                 .panel_stride = work.panel_stride,
                 .bias = work.bias != nullptr ? work.bias + column : nullptr,
                 .columns = columns,
                 .out = out,
                 .out_stride = out_stride,
                 .ahead = weights + lead,
                 .ahead_stride = ahead_stride};
      const bool goes_aside = columns < pair_width || work.terms > 1;
      if (goes_aside) {
        place.out = aside.data();
        place.out_stride = pair_width;
      }
      work.multiply(rows * work.terms, work.x + row * work.row_bytes, weights, place);
      for (index_t r = 0; goes_aside && r < rows; ++r) {
        float* sums = &aside[r * work.terms * pair_width];
        if (work.terms > 1) std::transform(sums, sums + pair_width, sums + pair_width, sums, std::plus{});
        std::copy_n(sums, columns, out + r * out_stride);
      }
      row += rows;
    }
  }
}

}  // namespace gradus::detail
