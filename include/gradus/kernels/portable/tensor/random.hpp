#pragma once

// Element i takes output i of SplitMix64, so it depends on no other, and is the same on every device.

#include <concepts>
#include <cstdint>

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/portable/scramble.hpp>

namespace gradus::detail {

/// Integers from 0 up to `bound`, or floats in the middle of equal steps from 0 to 1.
template <class T>
struct random_kernel {
  index_t count;
  T* out;
  std::uint64_t state;
  std::uint64_t bound;

  [[nodiscard]] index_t size() const { return count; }
  [[nodiscard]] static index_t cost() { return 4; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const std::uint64_t bits = scramble(state + static_cast<std::uint64_t>(item) * scramble_step);
    if constexpr (std::integral<T>) {
      out[item] = static_cast<T>(bits % bound);
    } else {
      using real = arithmetic_t<T>;
      constexpr int digits = std::same_as<T, bf16> ? 8 : std::same_as<T, f16> ? 11 : std::same_as<T, float> ? 24 : 53;
      const auto odd = static_cast<std::int64_t>(bits >> (64 - digits) | 1U);
      out[item] = T(static_cast<real>(odd) / static_cast<real>(std::int64_t{1} << digits));
    }
  }
};

}  // namespace gradus::detail
