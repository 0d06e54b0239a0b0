#pragma once

// Rounds a panel's weights for one run of inputs.

#include <array>
#include <cstdint>

#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/cpu/simd/small_floats.hpp>
#include <gradus/kernels/weights/quantised.hpp>

namespace gradus::detail {

/// How many inputs are packed at a time: a multiple of every block's depth.
inline constexpr index_t packing_run = turn_length;

/// [input][output], with zeros past the ends of the matrix.
using panel_run = std::array<float, packing_run * panel_width>;

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/weight_rounding.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Fills the blocks of the first `count` inputs.
template <class T, int Depth>
void round_run(const panel_run& weights, index_t count, const float* /*factors*/, float_block<T, Depth>* blocks) {
  for (index_t input = 0; input < round_up(count, Depth); ++input) {
    for (int output = 0; output < panel_width; ++output)
      blocks[input / Depth].weights[output][Depth - 1 - input % Depth] = T(weights[input * panel_width + output]);
  }
}

template <int Bits>
void round_run(const panel_run& weights, index_t /*count*/, const float* factors, integer_block<Bits>* block) {
  with_isa([&](auto isa) { round_weights(isa, weights, factors, *block); });
}

}  // namespace gradus::detail
