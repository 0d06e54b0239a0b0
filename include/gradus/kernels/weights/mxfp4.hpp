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

  /// An exponent of 0 stands for 2^-127, which is taken as 0.
  [[nodiscard]] GRADUS_PORTABLE std::array<float, depth> weights_of(index_t output) const {
    const auto scale = bits_as<float>(std::uint32_t{exponents[output]} << 23U);
    std::array<float, depth> result;
    for (int input = 0; input < depth; ++input) {
      const std::uint32_t code = planes[input / codes_per_word][output] >> (input % codes_per_word * 4);
      const std::uint32_t level = code & 7U;
      const float magnitude = level < 2 ? 0.5F * static_cast<float>(level) : bits_as<float>((level + 252) << 22U);
      result[input] = ((code & 8U) != 0 ? -magnitude : magnitude) * scale;
    }
    return result;
  }
};

}  // namespace gradus::detail
