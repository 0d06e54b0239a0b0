#pragma once

// Rounds one output's weights for one block.

#include <array>
#include <cmath>
#include <cstdint>

#include <gradus/kernels/cpu/simd/isa.hpp>
#include <gradus/kernels/weights/quantised.hpp>

namespace gradus::detail {

template <class T, int Depth>
void round_into(float_block<T, Depth>& block, index_t output, const float* values) {
  for (int input = 0; input < Depth; ++input) block.weights[output][input] = T(values[input]);
}

/// A block's weights, four to a vector. This is the same code on every processor, so that the codes are the same too.
template <class Block>
class block_values {
 public:
  explicit block_values(const float* values) { std::memcpy(quads_.data(), values, sizeof quads_); }

  /// The weight furthest from zero, or NaN if one is not finite.
  [[nodiscard]] float extreme() const {
    floats high{}, low{}, probe{};
    for (const floats quad : quads_) {
      high = baseline::larger(high, quad);
      low = baseline::larger(low, -quad);
      probe += quad * 0;
    }
    const float above = baseline::largest_lane(high);
    const float below = baseline::largest_lane(low);
    return (above > below ? above : -below) + baseline::sum_of_lanes(probe);
  }

  /// Takes the levels that each of several scales gives, fits a scale to those by least squares, and gives the best.
  /// Levels reach one further below zero than above, so the scale's sign puts the extreme weight there.
  [[nodiscard]] float best_scale() const {
    const float far = extreme();
    float best = far / -Block::zero;
    float best_gain = 0;
    for (int trial = -4; Block::bits < 8 && std::isnormal(far) && trial <= 4; ++trial) {
      const float inverse = -(Block::zero + static_cast<float>(trial) / 4) / far;
      floats agreement{}, power{};
      for (const floats quad : quads_) {
        const floats level = levels(quad * inverse);
        agreement += level * quad;
        power += level * level;
      }
      const float scale = baseline::sum_of_lanes(agreement) / baseline::sum_of_lanes(power);
      if (const float gain = scale * baseline::sum_of_lanes(agreement); gain > best_gain) {
        best_gain = gain;
        best = scale;
      }
    }
    return best;
  }

  [[nodiscard]] std::array<std::uint32_t, Block::quads> codes(float scale) const {
    const float inverse = scale != 0 ? 1 / scale : 0;
    std::array<std::uint32_t, Block::quads> result;
    for (int i = 0; i < Block::quads; ++i) {
      const baseline::words code = baseline::nearest_integers(levels(quads_[i] * inverse)) + Block::zero;
      result[i] =
          code[0] | code[1] << Block::shift_of(1) | code[2] << Block::shift_of(2) | code[3] << Block::shift_of(3);
    }
    return result;
  }

 private:
  using floats = baseline::floats;

  static floats levels(floats exact) {
    const floats above_lowest = baseline::larger(exact, baseline::splat(-Block::zero));
    const floats highest = baseline::splat(Block::zero - 1);
    const floats within = above_lowest < highest ? above_lowest : highest;
    return __builtin_convertvector(baseline::ints(baseline::nearest_integers(within)), floats);
  }

  std::array<floats, Block::quads> quads_;
};

template <int Bits, int Depth>
void round_into(integer_block<Bits, Depth>& block, index_t output, const float* values) {
  const block_values<integer_block<Bits, Depth>> weights(values);
  const f16 scale(weights.best_scale());
  block.set(output, scale, weights.codes(scale));
}

}  // namespace gradus::detail
