#pragma once

// Weights are packed in panels of 16 outputs. A panel is a run of blocks, each of which holds those outputs' weights
// for the next few inputs, so that a product reads memory in order and needs no sum across vector lanes.
//
// Packed models store these bytes as they are, so a layout must never change. docs/packed-format.md describes them.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <gradus/types/extents.hpp>
#include <gradus/types/small_floats.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus::detail {

inline constexpr int panel_width = 16;

/// Kernels take panels two at a time, so the outputs are padded to a multiple of this.
inline constexpr int pair_width = 2 * panel_width;

/// `Depth` inputs of each output stand side by side, the last first. Two bf16 fill a float's lane, and a processor's
/// dot product takes the upper one first.
template <class T, int Depth>
struct float_block {
  static constexpr int depth = Depth;
  static constexpr bool has_factors = false;
  std::array<std::array<T, Depth>, panel_width> weights;

  [[nodiscard]] GRADUS_PORTABLE std::array<float, Depth> weights_of(index_t output) const {
    std::array<float, Depth> result;
    for (int input = 0; input < Depth; ++input) result[input] = weights[output][Depth - 1 - input];
    return result;
  }
};

template <class T>
using block_of = float_block<T, std::same_as<T, bf16> ? 2 : 1>;

using f32_block = block_of<float>;
using f16_block = block_of<f16>;
using bf16_block = block_of<bf16>;

/// The blocks of a matrix. If they have factors, one float for each input follows them, by which the weights of that
/// input are multiplied.
template <class Block>
struct packed_matrix {
  const Block* blocks;
  index_t inputs;
  index_t outputs;

  [[nodiscard]] GRADUS_PORTABLE index_t blocks_per_panel() const { return divide_up(inputs, Block::depth); }
  [[nodiscard]] GRADUS_PORTABLE index_t pairs() const { return divide_up(outputs, pair_width); }
  [[nodiscard]] GRADUS_PORTABLE index_t block_count() const { return 2 * pairs() * blocks_per_panel(); }
  [[nodiscard]] index_t factor_count() const { return Block::has_factors ? blocks_per_panel() * Block::depth : 0; }

  /// In whole lines of the cache.
  [[nodiscard]] index_t bytes() const {
    return round_up(block_count() * index_t{sizeof(Block)} + factor_count() * index_t{sizeof(float)}, 64);
  }

  [[nodiscard]] GRADUS_PORTABLE const float* factors() const {
    return reinterpret_cast<const float*>(blocks + block_count());
  }

  /// The even panels come first, and then the odd ones, so that pair after pair is read as two unbroken streams.
  [[nodiscard]] GRADUS_PORTABLE index_t first_block(index_t panel) const {
    return (panel % 2 * pairs() + panel / 2) * blocks_per_panel();
  }

  /// Calls `visit(input, weight)` for the weights of one output, in order.
  template <class Visitor>
  GRADUS_PORTABLE void for_each_weight(index_t output, const Visitor& visit) const {
    const Block* block = blocks + first_block(output / panel_width);
    for (index_t first = 0; first < inputs; first += Block::depth, ++block) {
      const std::array<float, Block::depth> weights = block->weights_of(output % panel_width);
      for (index_t i = 0; i < Block::depth && first + i < inputs; ++i)
        visit(first + i, Block::has_factors ? weights[i] * factors()[first + i] : weights[i]);
    }
  }
};

/// `sum` plus the product of one row with the weights of one output.
template <class Matrix>
GRADUS_PORTABLE float add_product(float sum, const float* row, activation_format format, const Matrix& weights,
                                  index_t output) {
  weights.for_each_weight(output, [&](index_t input, float weight) {
    sum += (format == activation_format::bf16 ? static_cast<float>(bf16(row[input])) : row[input]) * weight;
  });
  return sum;
}

/// out = x * weights + bias, for contiguous x and out. `bias` may be null.
template <class Block>
struct linear_kernel {
  const float* x;
  packed_matrix<Block> weights;
  const float* bias;
  float* out;
  index_t rows;
  activation_format activations = activation_format::f32;
  bool refines = false;  ///< Whether what rounding to bytes takes from a row is multiplied too, as a second row.

  [[nodiscard]] index_t size() const { return rows * weights.outputs; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t output = item % weights.outputs;
    const float* row = x + item / weights.outputs * weights.inputs;
    out[item] = add_product(bias != nullptr ? bias[output] : 0, row, activations, weights, output);
  }
};

}  // namespace gradus::detail
