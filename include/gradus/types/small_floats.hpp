#pragma once

// Floating-point types for storage. Arithmetic on them happens in float; narrowing rounds to nearest, ties to even.

#include <cstdint>

#include <gradus/types/portable.hpp>

namespace gradus {
namespace detail {

/// The bits of a non-negative finite float, rounded into a format with the given mantissa width and exponent bias.
template <int Mantissa, int Bias>
GRADUS_PORTABLE constexpr std::uint32_t narrow_magnitude(std::uint32_t magnitude) noexcept {
  constexpr int dropped = 23 - Mantissa;
  if (magnitude < (128U - Bias) << 23U) {
    // Adding a power of two whose last bit is worth one subnormal step lets the hardware do the rounding.
    constexpr std::uint32_t anchor = (128U - Bias + dropped) << 23U;
    return bits_as<std::uint32_t>(bits_as<float>(magnitude) + bits_as<float>(anchor)) - anchor;
  }
  const std::uint32_t rebiased = magnitude - ((127U - Bias) << 23U);
  return (rebiased + (1U << (dropped - 1)) - 1 + ((rebiased >> dropped) & 1U)) >> dropped;
}

template <int Mantissa, int Bias>
GRADUS_PORTABLE constexpr float widen_magnitude(std::uint32_t magnitude) noexcept {
  if (magnitude < 1U << Mantissa) {
    return static_cast<float>(magnitude) * bits_as<float>((128U - Bias - Mantissa) << 23U);
  }
  return bits_as<float>((magnitude << (23 - Mantissa)) + ((127U - Bias) << 23U));
}

inline constexpr std::uint32_t float_sign = 0x8000'0000;
inline constexpr std::uint32_t float_exponent = 0x7F80'0000;

}  // namespace detail

/// IEEE 754 half precision.
struct f16 {
  std::uint16_t bits;  ///< The sign, 5 bits of exponent and 10 of fraction.

  f16() = default;

  /// Rounds to the nearest value, and a tie to the even one.
  GRADUS_PORTABLE constexpr explicit f16(float value) noexcept : bits(narrow(detail::bits_as<std::uint32_t>(value))) {}

  /// Its exact value.
  GRADUS_PORTABLE constexpr operator float() const noexcept {
#if defined(__CUDA_ARCH__)
    if (!__builtin_is_constant_evaluated()) {
      float wide = 0;
      asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
      return wide;
    }
#endif
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const float value = magnitude >= exponent ? detail::bits_as<float>(magnitude << 13U | detail::float_exponent)
                                              : detail::widen_magnitude<10, 15>(magnitude);
    return (bits & 0x8000U) != 0 ? -value : value;
  }

 private:
  static constexpr std::uint32_t exponent = 0x7C00;

  GRADUS_PORTABLE static constexpr std::uint16_t narrow(std::uint32_t wide) noexcept {
#if defined(__CUDA_ARCH__)
    if (!__builtin_is_constant_evaluated()) {
      std::uint16_t half = 0;
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(detail::bits_as<float>(wide)));
      return half;
    }
#endif
    const std::uint32_t sign = (wide & detail::float_sign) >> 16U;
    const std::uint32_t magnitude = wide & ~detail::float_sign;
    if (magnitude > detail::float_exponent) return static_cast<std::uint16_t>(sign | exponent | 0x200U);
    const std::uint32_t rounded = detail::narrow_magnitude<10, 15>(magnitude);
    return static_cast<std::uint16_t>(sign | (rounded < exponent ? rounded : exponent));
  }
};

/// The upper half of a float.
struct bf16 {
  std::uint16_t bits;  ///< The sign, 8 bits of exponent and 7 of fraction.

  bf16() = default;

  /// Rounds to the nearest value, and a tie to the even one.
  GRADUS_PORTABLE constexpr explicit bf16(float value) noexcept : bits(narrow(detail::bits_as<std::uint32_t>(value))) {}

  /// Its exact value.
  GRADUS_PORTABLE constexpr operator float() const noexcept {
    return detail::bits_as<float>(std::uint32_t{bits} << 16U);
  }

 private:
  GRADUS_PORTABLE static constexpr std::uint16_t narrow(std::uint32_t wide) noexcept {
    const bool is_nan = (wide & ~detail::float_sign) > detail::float_exponent;
    return static_cast<std::uint16_t>((is_nan ? wide | 0x40'0000U : wide + 0x7FFFU + ((wide >> 16U) & 1U)) >> 16U);
  }
};

namespace detail {

/// Four exponent bits and three of mantissa, for the attention cache. Values past 448 saturate.
struct fp8 {
  std::uint8_t bits;

  fp8() = default;
  GRADUS_PORTABLE constexpr explicit fp8(float value) noexcept : bits(narrow(bits_as<std::uint32_t>(value))) {}

  /// By way of f16, whose exponents are biased by 8 more, and which a GPU widens in one instruction.
  GRADUS_PORTABLE constexpr operator float() const noexcept {
    return bits_as<f16>(static_cast<std::uint16_t>((bits & 0x80U) << 8U | (bits & 0x7FU) << 7U)) * 256;
  }

 private:
  GRADUS_PORTABLE static constexpr std::uint8_t narrow(std::uint32_t wide) noexcept {
    constexpr std::uint32_t largest = 0x7E;
    const std::uint32_t rounded = narrow_magnitude<3, 7>(wide & ~float_sign);
    return static_cast<std::uint8_t>((wide & float_sign) >> 24U | (rounded < largest ? rounded : largest));
  }
};

}  // namespace detail
}  // namespace gradus
