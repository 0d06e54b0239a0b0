// Rounds weights to integers. Each lane is an output, so the width of a vector changes no code.

using turned_weights = std::array<floats, turn_length>;

/// The levels of a format, and the coefficients of a block that share one scale.
struct scale_group {
  const turned_weights& weights;
  int first_quad, quads;
  float zero;

  [[nodiscard]] GRADUS_INLINE floats level_of(floats weight, floats inverse) const {
    const floats nearest = multiply_add(weight, inverse, splat(rounder)) - rounder;
    return smaller(larger(nearest, splat(-zero)), splat(zero - 1));
  }

  /// Tries several scales, fits each by least squares to the levels that it gives, and takes the best. Levels reach one
  /// further below zero than above, so the scale's sign puts the extreme weight there.
  [[nodiscard]] [[gnu::noinline]] floats best_scale(float first_reach, float reach_step) const {
    floats high = splat(1e-20F);
    floats low = high;
    for (int first = first_quad; first < turn_length; first += quads_per_block) {
      for (int i = first; i < first + quads; ++i) {
        high = larger(high, weights[i]);
        low = larger(low, -weights[i]);
      }
    }
    const floats extreme = high > low ? high : -low;

    floats best = extreme / -zero;
    floats least_error = splat(infinity);
    for (int trial = 0; trial < 8; ++trial) {
      const floats inverse = -(first_reach + static_cast<float>(trial) * reach_step) / extreme;
      floats error{}, agreement{}, power{};
      for (int first = first_quad; first < turn_length; first += quads_per_block) {
        for (int i = first; i < first + quads; ++i) {
          const floats level = level_of(weights[i], inverse);
          const floats miss = multiply_add(weights[i], inverse, -level);
          error = multiply_add(miss, miss, error);
          agreement = multiply_add(miss, level, agreement);
          power = multiply_add(level, level, power);
        }
      }
      const floats stretch = agreement / power;
      error = multiply_add(-stretch, agreement, error) / (inverse * inverse);
      best = error < least_error ? (1.0F + stretch) / inverse : best;
      least_error = error < least_error ? error : least_error;
    }
    return best;
  }
};

/// The least scale that keeps the codes of every run within `longest_weights`, with room for their rounding and its
/// own.
inline floats least_scale(const turned_weights& weights) {
  floats longest{};
  for (int half = 0; half < turn_length; half += turn_length / 2) {
    for (int first = half; first < half + quads_per_block; first += q8_block::short_run) {
      floats squares{};
      for (int i = first; i < first + q8_block::short_run; ++i) {
        squares = multiply_add(weights[i], weights[i], squares);
        squares = multiply_add(weights[i + quads_per_block], weights[i + quads_per_block], squares);
      }
      longest = larger(longest, squares);
    }
  }
  return multiply_add(square_root(longest), splat(1.0F / (longest_weights - 2)), splat(0x1p-25F));
}

[[gnu::noinline]] inline turned_weights turned(const panel_run& weights, const float* factors, int first_output) {
  turned_weights result;
  for (int i = 0; i < turn_length; ++i)
    result[i] = product(load(&weights[i * panel_width + first_output]), splat(1 / (turn_length * factors[i])));
  for (int distance = 1; distance < turn_length; distance *= 2) {
    for (int i = 0; i < turn_length; i = (i + 1 + distance) & ~distance) butterfly(result[i], result[i + distance]);
  }
  return result;
}

/// An output with a weight that is not finite gets such a scale.
template <int Bits>
void round_weights(isa /*tag*/, const panel_run& given, const float* factors, integer_block<Bits>& block) {
  using format = integer_block<Bits>;
  for (int output = 0; output < panel_width; output += width) {
    const turned_weights weights = turned(given, factors, output);
    std::array<words, quads_per_block> quads{};
    for (int index = 0; index < format::scale_count; ++index) {
      const scale_group group{weights, index * format::quads_per_scale, format::quads_per_scale, format::zero};
      floats scale = group.best_scale(Bits == 8 ? 124.5F : format::zero - 0.75F, Bits == 8 ? 0.5F : 0.25F);
      if constexpr (Bits == 8) {
        const floats least = least_scale(weights);
        scale = magnitude(scale) < least ? floats(words(least) | (words(scale) & float_sign)) : scale;
      }
      const half_words stored = bits_of_f16(scale);
      std::memcpy(static_cast<void*>(&block.scales[index][output]), &stored, sizeof stored);
      scale = widen(isa{}, &block.scales[index][output]);
      const floats inverse = scale != 0 ? 1.0F / scale : floats{};
      for (int quad = group.first_quad; quad < group.first_quad + group.quads; ++quad) {
        for (int byte = 0; byte < 4; ++byte) {
          const floats level = group.level_of(weights[byte * quads_per_block + quad], inverse);
          quads[quad] |= (nearest_integers(level) + format::zero) << 8 * byte;
        }
      }
    }
    for (int plane = 0; plane < format::plane_count; ++plane) {
      const int first = plane / format::group_planes * format::group_quads;
      const int member = plane % format::group_planes;
      words codes = quads[first + member];
      if constexpr (Bits < 8)
        codes |= (quads[first + format::group_planes] >> member * format::spare_bits & format::spare_mask) << Bits;
      std::memcpy(&block.planes[plane][output], &codes, sizeof codes);
    }
  }
}
