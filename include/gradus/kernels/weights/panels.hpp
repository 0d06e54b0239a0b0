#pragma once

// Weights are packed in panels of 16 outputs. A panel is a run of blocks, each of which holds those outputs' weights
// for the next few inputs, so that a product reads memory in order and needs no sum across vector lanes.

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/types/extents.hpp>
#include <gradus/types/small_floats.hpp>

namespace gradus::detail {

inline constexpr int panel_width = 16;

/// Kernels take panels two at a time, so the outputs are padded to a multiple of this.
inline constexpr int pair_width = 2 * panel_width;

/// `Depth` inputs of each output stand side by side. Two bf16 fill a float's lane, and unpack with a shift or a mask.
template <class T, int Depth>
struct float_block {
  static constexpr int depth = Depth;
  std::array<std::array<T, Depth>, panel_width> weights;

  [[nodiscard]] GRADUS_PORTABLE float at(index_t input, index_t output) const { return weights[output][input]; }
};

using f32_block = float_block<float, 1>;
using f16_block = float_block<f16, 1>;
using bf16_block = float_block<bf16, 2>;

template <class Block>
struct packed_matrix {
  const Block* blocks;
  index_t inputs;
  index_t outputs;

  [[nodiscard]] GRADUS_PORTABLE index_t blocks_per_panel() const { return divide_up(inputs, Block::depth); }
  [[nodiscard]] GRADUS_PORTABLE index_t pairs() const { return divide_up(outputs, pair_width); }
  [[nodiscard]] index_t block_count() const { return 2 * pairs() * blocks_per_panel(); }

  /// The even panels come first, and then the odd ones, so that pair after pair is read as two unbroken streams.
  [[nodiscard]] GRADUS_PORTABLE index_t first_block(index_t panel) const {
    return (panel % 2 * pairs() + panel / 2) * blocks_per_panel();
  }

  [[nodiscard]] GRADUS_PORTABLE float at(index_t input, index_t output) const {
    return blocks[first_block(output / panel_width) + input / Block::depth].at(input % Block::depth,
                                                                               output % panel_width);
  }
};

/// out = x * weights + bias, for contiguous x and out. `bias` may be null.
template <class Block>
struct linear_kernel {
  const float* x;
  packed_matrix<Block> weights;
  const float* bias;
  float* out;
  index_t rows;

  [[nodiscard]] index_t size() const { return rows * weights.outputs; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t output = item % weights.outputs;
    const float* row = x + item / weights.outputs * weights.inputs;
    float sum = bias != nullptr ? bias[output] : 0;
    for (index_t input = 0; input < weights.inputs; ++input) sum += row[input] * weights.at(input, output);
    out[item] = sum;
  }
};

}  // namespace gradus::detail
