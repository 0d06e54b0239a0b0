#pragma once

// Blocks of block-scaled integers. A weight is its output's scale for the block, times its code less `zero`.
// Codes lie in quads, four inputs of one output to a 32-bit lane, which is how integer dot products take them.

#include <array>
#include <cstdint>

#include <gradus/kernels/weights/panels.hpp>

namespace gradus::detail {

/// The same byte in each quarter of a lane.
constexpr std::uint32_t in_each_byte(std::uint32_t byte) { return byte * 0x0101'0101U; }

template <int Bits, int Depth>
struct integer_block {
  static constexpr int bits = Bits;
  static constexpr int depth = Depth;
  static constexpr int quads = Depth / 4;
  static constexpr int zero = 1 << (Bits - 1);

  /// Quads are stored in groups. The low bits of each of a group's planes are one quad. Below 8 bits, the spare high
  /// bits of those planes make up one more.
  static constexpr int spare_bits = 8 - Bits;
  static constexpr int group_planes = Bits == 8 ? 1 : Bits / spare_bits;
  static constexpr int group_quads = Bits == 8 ? 1 : group_planes + 1;
  static constexpr std::uint32_t code_mask = in_each_byte((1U << Bits) - 1);
  static constexpr std::uint32_t spare_mask = in_each_byte((1U << spare_bits) - 1);

  /// Where an input's code stands in its quad. Whole bytes are widened in pairs: the even ones, and then the odd ones.
  GRADUS_PORTABLE static constexpr index_t shift_of(index_t input) {
    return 8 * (Bits == 8 ? input % 2 * 2 + input / 2 % 2 : input % 4);
  }

  std::array<f16, panel_width> scales;
  std::array<std::array<std::uint32_t, panel_width>, std::size_t{quads / group_quads} * group_planes> planes;

  [[nodiscard]] GRADUS_PORTABLE float at(index_t input, index_t output) const {
    const index_t first = input / 4 / group_quads * group_planes;
    const index_t member = input / 4 % group_quads;
    std::uint32_t codes = member < group_planes ? planes[first + member][output] & code_mask : 0;
    for (int i = 0; member == group_planes && i < group_planes; ++i) {
      codes |= (planes[first + i][output] >> Bits & spare_mask) << i * spare_bits;
    }
    return scales[output] * static_cast<float>(static_cast<int>(codes >> shift_of(input) & 0xFFU) - zero);
  }

  void set(index_t output, f16 scale, const std::array<std::uint32_t, quads>& codes) {
    scales[output] = scale;
    for (int plane = 0; plane < std::ssize(planes); ++plane) {
      const int first = plane / group_planes * group_quads;
      const int member = plane % group_planes;
      planes[plane][output] = codes[first + member];
      if constexpr (Bits < 8) {
        planes[plane][output] |= (codes[first + group_planes] >> member * spare_bits & spare_mask) << Bits;
      }
    }
  }
};

using q8_block = integer_block<8, 64>;  ///< 8.25 bits a weight
using q6_block = integer_block<6, 32>;  ///< 6.5
using q4_block = integer_block<4, 32>;  ///< 4.5

}  // namespace gradus::detail
