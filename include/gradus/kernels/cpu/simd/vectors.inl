// Vector helpers in terms of one instruction set's primitives.
//
// Sets with fused multiply-adds give the same bits. For that, no sum's order may depend on the width, and no rounded
// product may meet a plain `+` or `-`, which a compiler is free to fuse: use `multiply_add` or `product`.

GRADUS_INLINE floats splat(float value) { return value - floats{}; }

/// `b` if either is NaN.
GRADUS_INLINE floats larger(floats a, floats b) { return a > b ? a : b; }

/// `b` if either is NaN.
GRADUS_INLINE floats smaller(floats a, floats b) { return a < b ? a : b; }

/// A product that is rounded, whatever is then added to it.
GRADUS_INLINE floats product(floats a, floats b) { return multiply_add(a, b, floats{}); }

GRADUS_INLINE ints nans_in(floats v) { return v != v; }

GRADUS_INLINE floats magnitude(floats v) { return floats(words(v) & ~float_sign); }

/// Adding this to a magnitude below 2^22 leaves the nearest integer in the low bits.
inline constexpr float rounder = 0x1.8p23F;

/// Those nearest to `v` * `factor`, in two's complement.
GRADUS_INLINE words nearest_integers(floats v, floats factor = splat(1)) {
  return words(multiply_add(v, factor, splat(rounder))) - bits_as<std::uint32_t>(rounder);
}

GRADUS_INLINE words bits_of_bf16(floats v) {
  const auto bits = words(v);
  return (nans_in(v) != 0 ? bits | 0x40'0000U : bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
}

GRADUS_INLINE floats load(const float* p) {
  floats v;
  std::memcpy(&v, p, sizeof v);
  return v;
}

/// small_floats.hpp has the overloads for smaller types, which the tag finds.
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

template <int Distance, class Vector, int... Lane>
GRADUS_INLINE Vector swapped(Vector v, std::integer_sequence<int, Lane...> /*lanes*/) {
  return GRADUS_SHUFFLE(v, v, (Lane ^ Distance)...);
}

/// Each lane changes places with the one whose number differs in the bit `Distance`.
template <int Distance, class Vector>
GRADUS_INLINE Vector swapped(Vector v) {
  return swapped<Distance>(v, std::make_integer_sequence<int, width>{});
}

/// The sum of each group of `Lanes` lanes, in all of them.
template <int Lanes, class Vector>
GRADUS_INLINE Vector sums_across(Vector v) {
  if constexpr (Lanes > 2) v = sums_across<Lanes / 2>(v);
  return v + Vector(swapped<Lanes / 2>(words(v)));
}

/// The largest lane, in every lane.
template <int Distance = width / 2>
GRADUS_INLINE floats largest_across(floats v) {
  v = larger(v, swapped<Distance>(v));
  if constexpr (Distance > 1) v = largest_across<Distance / 2>(v);
  return v;
}

/// Makes two values their sum and their difference.
GRADUS_INLINE void butterfly(floats& a, floats& b) {
  const floats difference = a - b;
  a += b;
  b = difference;
}

/// A sum along a row, in eight lanes whatever the width. Vectors come in order, each with its place in the row.
class running_sum {
 public:
  GRADUS_INLINE void add(index_t place, floats v) {
    for (const summing::floats part : parts_of(v)) lanes_at(place) += part;
  }

  GRADUS_INLINE void add_square(index_t place, floats v) {
    for (const summing::floats part : parts_of(v)) lanes_at(place) = summing::multiply_add(part, part, lanes_at(place));
  }

  [[nodiscard]] GRADUS_INLINE float total() const {
    float sum = 0;
    GRADUS_UNROLL
    for (const summing::floats part : sums_) {
      GRADUS_UNROLL
      for (int lane = 0; lane < summing::width; lane += 2) sum += part[lane] + part[lane + 1];
    }
    return sum;
  }

 private:
  using parts = std::array<summing::floats, width / summing::width>;

  GRADUS_INLINE static parts parts_of(floats v) {
    parts result;
    std::memcpy(result.data(), &v, sizeof v);
    return result;
  }

  GRADUS_INLINE summing::floats& lanes_at(index_t place) {
    return sums_[static_cast<std::size_t>(place) % 8 / summing::width];
  }

  std::array<summing::floats, 8 / summing::width> sums_{};
};

/// e^x for x up to 88, within three units in the last place. It is 1 at 0, 0 below -87.7, and keeps a NaN.
GRADUS_INLINE floats exponential(floats x) {
  constexpr float with_bias = rounder + 127;
  x = larger(splat(-88.0F), x);
  const floats shifted = multiply_add(x, splat(std::numbers::log2e_v<float>), splat(with_bias));
  const floats twos = shifted - with_bias;
  // NOLINTNEXTLINE(modernize-use-std-numbers): ln 2 in two parts, the first short enough for an exact product.
  const floats rest = multiply_add(twos, splat(-1.42860677e-6F), multiply_add(twos, splat(-0x1.62E4p-1F), x));
  floats series = multiply_add(splat(8.29022937e-3F), rest, splat(4.18983884e-2F));
  series = multiply_add(series, rest, splat(0.166676402F));
  series = multiply_add(series, rest, splat(0.499991447F));
  series = multiply_add(series, rest, splat(0.999999702F));
  return multiply_add(series, rest, splat(1.0F)) * floats(words(shifted) << 23);
}
