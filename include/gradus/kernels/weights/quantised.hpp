#pragma once

// Blocks of block-scaled integers. They hold not the weights but their Hadamard transform, 64 inputs at a time, and a
// product turns its activations the same way. That spreads a large value over its whole block, so that a byte is enough
// for an activation.
//
// Codes lie in quads, four of one output to a 32-bit lane, which is how integer dot products take them. Byte b of quad
// q is coefficient 16 b + q, and its value is its scale times its code less `zero`.

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/weights/panels.hpp>

namespace gradus::detail {

inline constexpr int turn_length = 64;
inline constexpr int quads_per_block = turn_length / 4;

/// Multiplies by the Hadamard matrix of ones and minus ones. Doing so twice multiplies by `turn_length`.
GRADUS_PORTABLE inline void turn(std::array<float, turn_length>& values) {
  constexpr int stages = 6;
  static_assert(1 << stages == turn_length);
  GRADUS_UNROLLED()
  for (int stage = 0; stage < stages; ++stage) {
    GRADUS_UNROLLED()
    for (int pair = 0; pair < turn_length / 2; ++pair) {
      const int i = pair + (pair >> stage << stage);
      const float difference = values[i] - values[i + (1 << stage)];
      values[i] += values[i + (1 << stage)];
      values[i + (1 << stage)] = difference;
    }
  }
}

/// The same byte in each quarter of a lane.
constexpr std::uint32_t in_each_byte(std::uint32_t byte) { return byte * 0x0101'0101U; }

/// Without VNNI, x86 multiplies bytes quickly only into sums of 16 bits, one for each half of a lane. A run of four
/// quads gives such a sum eight products. With whole bytes on both sides, those fit if the two vectors of eight codes
/// are no longer than this (Cauchy-Schwarz). Turned values seldom come near it, so it costs next to nothing.
inline constexpr int longest_weights = 204;
inline constexpr int longest_activations = 160;
static_assert(longest_weights * longest_activations < 1 << 15);

template <int Bits>
struct integer_block {
  static constexpr int bits = Bits;
  static constexpr int depth = turn_length;
  static constexpr bool has_factors = true;
  static constexpr int zero = 1 << (Bits - 1);
  static constexpr int scale_count = Bits == 8 ? 1 : 2;
  static constexpr int quads_per_scale = quads_per_block / scale_count;
  static constexpr int short_run = Bits == 4 ? 8 : 4;  ///< How many quads a sum of 16 bits can take.

  /// Quads are stored in groups. The low bits of each of a group's planes are one quad. Below 8 bits, the spare high
  /// bits of those planes make up one more.
  static constexpr int spare_bits = 8 - Bits;
  static constexpr int group_planes = Bits == 8 ? 1 : Bits / spare_bits;
  static constexpr int group_quads = Bits == 8 ? 1 : group_planes + 1;
  static constexpr int plane_count = quads_per_block / group_quads * group_planes;
  static constexpr std::uint32_t code_mask = in_each_byte((1U << Bits) - 1);
  static constexpr std::uint32_t spare_mask = in_each_byte((1U << spare_bits) - 1);

  std::array<std::array<f16, panel_width>, scale_count> scales;
  std::array<std::array<std::uint32_t, panel_width>, plane_count> planes;

  /// A quad's codes, one in each byte, from the planes of some outputs.
  template <class Planes>
  GRADUS_PORTABLE static std::uint32_t codes_of(const Planes& from, int quad, index_t output) {
    const int first = quad / group_quads * group_planes;
    const int member = quad % group_quads;
    std::uint32_t codes = member < group_planes ? from[first + member][output] & code_mask : 0;
    for (int i = 0; member == group_planes && i < group_planes; ++i)
      codes |= (from[first + i][output] >> Bits & spare_mask) << i * spare_bits;
    return codes;
  }

  [[nodiscard]] GRADUS_PORTABLE std::array<float, depth> weights_of(index_t output) const {
    std::array<float, depth> result;
    GRADUS_UNROLLED()
    for (int quad = 0; quad < quads_per_block; ++quad) {
      const std::uint32_t codes = codes_of(planes, quad, output);
      const float scale = scales[quad / quads_per_scale][output];
      for (int byte = 0; byte < 4; ++byte)
        result[byte * quads_per_block + quad] =
            scale * static_cast<float>(static_cast<int>(codes >> 8 * byte & 0xFFU) - zero);
    }
    turn(result);
    return result;
  }
};

using q8_block = integer_block<8>;  ///< 8.25 bits a weight
using q6_block = integer_block<6>;  ///< 6.5
using q4_block = integer_block<4>;  ///< 4.5

}  // namespace gradus::detail
