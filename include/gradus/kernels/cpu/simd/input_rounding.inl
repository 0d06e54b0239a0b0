// Rounds a row of activations: to bytes for integer weights, or to bf16.

using turned_inputs = std::array<floats, turn_length / width>;
inline constexpr int vectors_per_byte = quads_per_block / width;  ///< Those that fill one byte of every quad.

/// The first rounds of `turn`: those within groups of `Lanes` lanes.
template <int Lanes>
GRADUS_INLINE floats turned_within(floats v) {
  if constexpr (Lanes > 2) v = turned_within<Lanes / 2>(v);
  floats signs{};
  GRADUS_UNROLL
  for (int lane = 0; lane < width; ++lane) signs[lane] = lane % Lanes < Lanes / 2 ? 1 : -1;
  return multiply_add(v, signs, swapped<Lanes / 2>(v));
}

GRADUS_INLINE turned_inputs turned(const float* x, const float* factors) {
  turned_inputs values;
  GRADUS_UNROLL
  for (int v = 0; v < turn_length / width; ++v) {
    values[v] = turned_within<width>(product(load(x + index_t{v} * width), load(factors + index_t{v} * width)));
  }
  GRADUS_UNROLL
  for (int distance = 1; distance < turn_length / width; distance *= 2) {
    GRADUS_UNROLL
    for (int v = 0; v < turn_length / width; ++v) {
      if ((v & distance) == 0) butterfly(values[v], values[v + distance]);
    }
  }
  return values;
}

/// The magnitude that becomes 127. Beside `WholeBytes`, two more things must not overflow 16 bits: the sum of two
/// neighbours times a code of up to 255, and a run, for which see `longest_activations`. After the turn, one value that
/// is not finite has spread to all.
template <bool WholeBytes>
GRADUS_INLINE float reach_of(const turned_inputs& values) {
  constexpr float run_share = 127.0F / (longest_activations - 2);
  floats reach = splat(1e-15F);  // Whose square is still a normal number.
  floats squares{};
  GRADUS_UNROLL
  for (int i = 0; i < 2 * vectors_per_byte; ++i) {
    const int v = i / vectors_per_byte * 2 * vectors_per_byte + i % vectors_per_byte;
    const floats a = values[v];
    const floats b = values[v + vectors_per_byte];
    reach = larger(reach, larger(magnitude(a), magnitude(b)));
    if constexpr (WholeBytes) {
      reach = larger(reach, magnitude(a + b));
      squares = larger(squares, sums_across<q8_block::short_run>(multiply_add(a, a, b * b)));
    }
  }
  return largest_across(WholeBytes ? larger(square_root(squares) * run_share, reach) : reach)[0];
}

/// Sets all but the offsets. A block with a NaN or an infinity gets such a scale.
template <bool WholeBytes>
[[gnu::noinline]] void round_blocks(const float* x, index_t inputs, const float* factors, rounded_inputs* out) {
  std::array<float, turn_length> padded;
  for (index_t left = inputs; left > 0; left -= turn_length, x += turn_length, factors += turn_length, ++out) {
    if (left < turn_length) {
      std::fill(std::copy_n(x, left, padded.begin()), padded.end(), 0.0F);
      x = padded.data();
    }
    const turned_inputs values = turned(x, factors);
    const float reach = reach_of<WholeBytes>(values);
    const floats inverse = splat(127 / reach);
    out->scale = reach * (1.0F / 127);
    GRADUS_UNROLL
    for (int v = 0; v < vectors_per_byte; ++v) {
      words quads{};
      GRADUS_UNROLL
      for (int byte = 0; byte < 4; ++byte)
        quads |= (words(multiply_add(values[byte * vectors_per_byte + v], inverse, splat(rounder))) & 0xFFU)
                 << 8 * byte;
      std::memcpy(&out->quads[index_t{v} * width], &quads, sizeof quads);
    }
  }
}

/// The nearest bf16, as a float. Subnormal ones become zero, as a processor's dot product takes them.
GRADUS_INLINE floats nearest_normal_bf16(floats x) {
  const words bits = bits_of_bf16(x) << 16;
  return floats((bits & float_exponent) == 0 ? bits & float_sign : bits);
}

/// Floats that are bf16, for a processor without dot products of those. Their number is made even.
inline void round_row(isa /*tag*/, const float* x, const packed_matrix<bf16_block>& weights, float* out) {
  const index_t padded = round_up(weights.inputs, bf16_block::depth);
  for (index_t i = 0; i < padded; i += width)
    store_first(out + i, padded - i, nearest_normal_bf16(load_first(x + i, weights.inputs - i, 0)));
}
