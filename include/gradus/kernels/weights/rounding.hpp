#pragma once

// Rounds one output's weights for one step.

#include <array>
#include <cmath>
#include <cstdint>

#include <gradus/kernels/cpu/simd/isa.hpp>
#include <gradus/kernels/weights/quantised.hpp>

namespace gradus::detail {

template <class T, int Depth>
void round_into(float_step<T, Depth>& step, index_t output, const float* values) {
  for (int input = 0; input < Depth; ++input) step.weights[output][input] = T(values[input]);
}

/// A step's weights, four to a vector. This is the same code on every processor, so that the codes are the same too.
template <class Step>
class weight_block {
 public:
  explicit weight_block(const float* values) { std::memcpy(quads_.data(), values, sizeof quads_); }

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
    float best = far / -Step::zero;
    float best_gain = 0;
    for (int trial = -4; Step::bits < 8 && std::isnormal(far) && trial <= 4; ++trial) {
      const float inverse = -(Step::zero + static_cast<float>(trial) / 4) / far;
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

  [[nodiscard]] std::array<std::uint32_t, Step::quads> codes(float scale) const {
    const float inverse = scale != 0 ? 1 / scale : 0;
    std::array<std::uint32_t, Step::quads> result;
    for (int i = 0; i < Step::quads; ++i) {
      const baseline::words code = baseline::nearest_integers(levels(quads_[i] * inverse)) + Step::zero;
      result[i] = code[0] | code[1] << Step::shift_of(1) | code[2] << Step::shift_of(2) | code[3] << Step::shift_of(3);
    }
    return result;
  }

 private:
  using floats = baseline::floats;

  static floats levels(floats exact) {
    const floats above_lowest = baseline::larger(exact, baseline::splat(-Step::zero));
    const floats highest = baseline::splat(Step::zero - 1);
    const floats within = above_lowest < highest ? above_lowest : highest;
    return __builtin_convertvector(baseline::ints(baseline::nearest_integers(within)), floats);
  }

  std::array<floats, Step::quads> quads_;
};

template <int Bits, int Depth>
void round_into(integer_step<Bits, Depth>& step, index_t output, const float* values) {
  const weight_block<integer_step<Bits, Depth>> block(values);
  const f16 scale(block.best_scale());
  step.set(output, scale, block.codes(scale));
}

}  // namespace gradus::detail
