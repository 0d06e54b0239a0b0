#pragma once

// MXFP4: floats of four bits, of which each 32 share a power of two.

#include <array>
#include <cstdint>

#include <gradus/kernels/weights/panels.hpp>

namespace gradus::detail {

struct mxfp4_block {
  static constexpr int depth = 32;
  static constexpr bool has_factors = false;
  static constexpr int codes_per_word = 8;

  /// An output's 16 bytes as they are stored, a word in each plane. The low half of a byte comes first.
  std::array<std::array<std::uint32_t, panel_width>, depth / codes_per_word> planes;
  std::array<std::uint8_t, panel_width> exponents;

  /// From the planes of some outputs. An exponent of 0 stands for 2^-127, which is taken as 0.
  template <class Planes>
  GRADUS_PORTABLE static float weight_of(const Planes& from, std::uint32_t exponent, index_t output, int input) {
    const std::uint32_t code = from[input / codes_per_word][output] >> (input % codes_per_word * 4);
    const std::uint32_t level = code & 7U;
    const auto magnitude = bits_as<float>((level < 2 ? level * 252 : level + 252) << 22U);
    return ((code & 8U) != 0 ? -magnitude : magnitude) * bits_as<float>(exponent << 23U);
  }

  [[nodiscard]] GRADUS_PORTABLE std::array<float, depth> weights_of(index_t output) const {
    std::array<float, depth> result;
    for (int input = 0; input < depth; ++input) result[input] = weight_of(planes, exponents[output], output, input);
    return result;
  }
};

}  // namespace gradus::detail
