// Vector helpers in terms of one instruction set's primitives.

GRADUS_INLINE floats splat(float value) { return value - floats{}; }

/// `b` if either is NaN.
GRADUS_INLINE floats larger(floats a, floats b) { return a > b ? a : b; }

GRADUS_INLINE ints nans_in(floats v) { return v != v; }

GRADUS_INLINE floats magnitude(floats v) { return floats(words(v) & ~float_sign); }

/// In two's complement, for magnitudes below 2^22. Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
GRADUS_INLINE words nearest_integers(floats v) { return words(v + 0x1.8p23F) - bits_as<std::uint32_t>(0x1.8p23F); }

GRADUS_INLINE floats load(const float* p) {
  floats v;
  std::memcpy(&v, p, sizeof v);
  return v;
}

/// widening.hpp has the overloads for smaller types, which the tag finds.
GRADUS_INLINE floats widen(isa /*tag*/, const float* p) { return load(p); }

GRADUS_INLINE words load_words(const void* p) {
  words v;
  std::memcpy(&v, p, sizeof v);
  return v;
}

GRADUS_INLINE void store(float* p, floats v) { std::memcpy(p, &v, sizeof v); }

/// The end of a row goes through the same vector code as the rest, so that a value's place never changes its result.
GRADUS_INLINE floats load_first(const float* p, index_t count, float filler) {
  if (count >= width) return load(p);
  floats v = splat(filler);
  if (count > 0) std::memcpy(&v, p, static_cast<std::size_t>(count) * sizeof(float));
  return v;
}

GRADUS_INLINE void store_first(float* p, index_t count, floats v) {
  if (count >= width) {
    store(p, v);
  } else if (count > 0) {
    const floats spilled = v;
    std::memcpy(p, &spilled, static_cast<std::size_t>(count) * sizeof(float));
  }
}

template <class Vector>
GRADUS_INLINE auto sum_of_lanes(Vector v) {
  auto sum = Vector{}[0];
  GRADUS_UNROLL
  for (int lane = 0; lane < width; lane += 2) sum += v[lane] + v[lane + 1];
  return sum;
}

/// The lanes in order, as the vectors that running sums take.
GRADUS_INLINE auto summands(floats v) {
  std::array<summing::floats, width / summing::width> parts;
  std::memcpy(parts.data(), &v, sizeof v);
  return parts;
}

GRADUS_INLINE float largest_lane(floats v) {
  float best = v[0];
  GRADUS_UNROLL
  for (int lane = 1; lane < width; ++lane) best = v[lane] > best ? v[lane] : best;
  return best;
}

/// e^x for x up to 88, within three units in the last place. It is 1 at 0, 0 below -87.7, and keeps a NaN.
GRADUS_INLINE floats exponential(floats x) {
  // Adding 1.5 * 2^23 rounds to an integer, which then stands in the low bits; 127 is the exponent's bias.
  constexpr float rounder = 12582912.0F + 127.0F;
  x = larger(splat(-88.0F), x);
  const floats shifted = multiply_add(x, splat(std::numbers::log2e_v<float>), splat(rounder));
  const floats twos = shifted - rounder;
  // NOLINTNEXTLINE(modernize-use-std-numbers): ln 2 in two parts, the first short enough for an exact product.
  const floats rest = multiply_add(twos, splat(-1.42860677e-6F), multiply_add(twos, splat(-0x1.62E4p-1F), x));
  floats series = multiply_add(splat(8.29022937e-3F), rest, splat(4.18983884e-2F));
  series = multiply_add(series, rest, splat(0.166676402F));
  series = multiply_add(series, rest, splat(0.499991447F));
  series = multiply_add(series, rest, splat(0.999999702F));
  return multiply_add(series, rest, splat(1.0F)) * floats(words(shifted) << 23);
}

/// Calls `visit.template operator()<Count>()` for the `Count` from 1 to `Most` that equals `count`.
template <int Most, class Visitor>
GRADUS_INLINE void with_count(index_t count, const Visitor& visit) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, visit);
  }
  visit.template operator()<Most>();
}
