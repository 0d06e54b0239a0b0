#pragma once

// How a thread reads each layout of weights in `few_rows_kernel`. It has four outputs, and takes `depth` inputs at a
// time. `read` calls `visit(first, weights)` for each four of those, where `weights` is [output][input].

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/gpu/wide.hpp>
#include <gradus/kernels/weights/mxfp4.hpp>
#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/kernels/weights/row_major.hpp>

namespace gradus::detail {

using weight_square = std::array<std::array<float, 4>, 4>;

template <class Matrix>
struct matrix_reader;

template <class T>
struct matrix_reader<row_major_matrix<T>> {
  static constexpr int depth = row_major_matrix<T>::alignment;
  static constexpr bool neighbours_share_outputs = true;

  const T* first;
  index_t stride;

  GRADUS_PORTABLE matrix_reader(const row_major_matrix<T>& matrix, index_t output)
      : first(matrix.blocks + output * matrix.stride()), stride(matrix.stride()) {}

  template <class Visitor>
  GRADUS_PORTABLE void read(index_t step, const Visitor& visit) const {
    std::array<std::array<T, depth>, 4> stored;
    for (int output = 0; output < 4; ++output)
      stored[output] = load_wide<depth>(first + output * stride + step * depth);
    GRADUS_UNROLLED()
    for (int input = 0; input < depth; input += 4) {
      weight_square weights;
      for (int i = 0; i < 16; ++i) weights[i / 4][i % 4] = stored[i / 4][input + i % 4];
      visit(input, weights);
    }
  }
};

/// A panel's outputs lie side by side, so neighbouring threads take different ones.
template <class Block>
struct matrix_reader<packed_matrix<Block>> {
  static constexpr int depth = Block::depth;
  static constexpr bool neighbours_share_outputs = false;

  const Block* panel;
  index_t lane;

  GRADUS_PORTABLE matrix_reader(const packed_matrix<Block>& matrix, index_t output)
      : panel(matrix.blocks + matrix.first_block(output / panel_width)), lane(output % panel_width) {}

  template <class Visitor>
  GRADUS_PORTABLE void read(index_t step, const Visitor& visit) const {
    const Block& block = panel[step];
    std::array<std::array<std::uint32_t, 4>, std::tuple_size_v<decltype(block.planes)>> planes;
    GRADUS_UNROLLED()
    for (std::size_t i = 0; i < planes.size(); ++i) planes[i] = load_wide<4>(&block.planes[i][lane]);
    decode(block, planes, visit);
  }

 private:
  /// A code is put in the last bits of a float, since a GPU converts integers at a fraction of its speed.
  template <int Bits, class Planes, class Visitor>
  GRADUS_PORTABLE void decode(const integer_block<Bits>& block, const Planes& planes, const Visitor& visit) const {
    constexpr float anchor = 0x1p23F;
    std::array<std::array<f16, 4>, Block::scale_count> scales;
    for (int i = 0; i < Block::scale_count; ++i) scales[i] = load_wide<4>(&block.scales[i][lane]);
    GRADUS_UNROLLED()
    for (int quad = 0; quad < quads_per_block; ++quad) {
      weight_square weights;
      GRADUS_UNROLLED()
      for (int output = 0; output < 4; ++output) {
        const std::uint32_t codes = Block::codes_of(planes, quad, output);
        const float scale = scales[quad / Block::quads_per_scale][output];
        for (int byte = 0; byte < 4; ++byte) {
          const auto anchored = bits_as<float>(bits_as<std::uint32_t>(anchor) | (codes >> 8 * byte & 0xFFU));
          weights[output][byte] = scale * (anchored - (anchor + Block::zero));
        }
      }
      visit(4 * quad, weights);
    }
  }

  template <class Planes, class Visitor>
  GRADUS_PORTABLE void decode(const mxfp4_block& block, const Planes& planes, const Visitor& visit) const {
    const std::array<std::uint8_t, 4> exponents = load_wide<4>(&block.exponents[lane]);
    GRADUS_UNROLLED()
    for (int input = 0; input < depth; input += 4) {
      weight_square weights;
      GRADUS_UNROLLED()
      for (int i = 0; i < 16; ++i)
        weights[i / 4][i % 4] = mxfp4_block::weight_of(planes, exponents[i / 4], i / 4, input + i % 4);
      visit(input, weights);
    }
  }
};

}  // namespace gradus::detail
