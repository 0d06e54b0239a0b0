#pragma once

#include <cstdint>

#include <gradus/types/portable.hpp>

namespace gradus::detail {

inline constexpr std::uint64_t scramble_step = 0x9E37'79B9'7F4A'7C15;

/// The output of SplitMix64 from a state, which then grows by `scramble_step`.
GRADUS_PORTABLE constexpr std::uint64_t scramble(std::uint64_t x) noexcept {
  x += scramble_step;
  x = (x ^ (x >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  x = (x ^ (x >> 27U)) * 0x94D0'49BB'1331'11EB;
  return x ^ (x >> 31U);
}

}  // namespace gradus::detail
