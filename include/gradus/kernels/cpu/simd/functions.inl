// The pointwise functions of kernels/portable/functions.hpp, for float. The polynomials are minimax fits.

GRADUS_INLINE floats polynomial(floats /*x*/, float constant) { return splat(constant); }

template <class... Higher>
GRADUS_INLINE floats polynomial(floats x, float constant, Higher... higher) {
  return multiply_add(polynomial(x, higher...), x, splat(constant));
}

GRADUS_INLINE floats with_sign_of(floats x, floats positive) {
  return floats(words(positive) | (words(x) & float_sign));
}

/// For `n` from -126 to 127.
GRADUS_INLINE floats two_to_the(ints n) { return floats(words(n + 127) << 23); }

/// Two factors, so that the result can be subnormal or overflow.
GRADUS_INLINE floats times_two_to_the(floats x, ints n) { return x * two_to_the(n >> 1) * two_to_the(n - (n >> 1)); }

/// x + n ln 2, with ln 2 in two parts, the first short enough for an exact product.
GRADUS_INLINE floats plus_times_ln2(floats x, floats n) {
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  return multiply_add(n, splat(1.42860677e-6F), multiply_add(n, splat(0x1.62E4p-1F), x));
}

/// e^x - 1, where x is at most half of ln 2 in magnitude.
GRADUS_INLINE floats small_expm1(floats x) {
  return multiply_add(x * x, polynomial(x, 0.49999997F, 0.166665435F, 0.0416672006F, 8.36653821e-3F, 1.38825178e-3F),
                      x);
}

/// e^x is (1 + the result) * 2^`twos`.
GRADUS_INLINE floats exponential_parts(floats x, ints& twos) {
  twos = ints(nearest_integers(x, splat(std::numbers::log2e_v<float>)));
  return small_expm1(plus_times_ln2(x, -__builtin_convertvector(twos, floats)));
}

/// A positive normal x is the result * 2^`twos`, with the result between the roots of 1/2 and of 2.
GRADUS_INLINE floats mantissa_near_one(floats x, ints& twos) {
  twos = ints(words(x) - bits_as<std::uint32_t>(std::numbers::sqrt2_v<float> / 2)) >> 23;
  return floats(words(x) - (words(twos) << 23));
}

/// ln x + `extra`, for a positive normal x.
GRADUS_INLINE floats logarithm(floats x, floats extra) {
  ints twos;
  const floats f = mantissa_near_one(x, twos) - 1.0F;
  const floats series = polynomial(f, -0.499999881F, 0.333333254F, -0.250015825F, 0.200019747F, -0.166090816F,
                                   0.141818136F, -0.132429853F, 0.129044935F, -0.0762185603F);
  return plus_times_ln2(f + multiply_add(f * f, series, extra), __builtin_convertvector(twos, floats));
}

/// The lanes that are not positive normal numbers.
GRADUS_INLINE ints abnormal(floats x) {
  return words(x) - bits_as<std::uint32_t>(FLT_MIN) >= float_exponent - bits_as<std::uint32_t>(FLT_MIN);
}

/// `usual` where x is positive and finite, and elsewhere what a logarithm gives.
GRADUS_INLINE floats with_edges_of_logarithm(floats x, floats usual) {
  const floats outside = x == 0 ? splat(-infinity) : splat(std::numeric_limits<float>::quiet_NaN());
  return x > 0 ? (x < infinity ? usual : x) : outside;
}

GRADUS_INLINE floats apply(functions::identity /*function*/, floats x) { return x; }
GRADUS_INLINE floats apply(functions::add /*function*/, floats a, floats b) { return a + b; }
GRADUS_INLINE floats apply(functions::subtract /*function*/, floats a, floats b) { return a - b; }
GRADUS_INLINE floats apply(functions::multiply /*function*/, floats a, floats b) { return a * b; }
GRADUS_INLINE floats apply(functions::divide /*function*/, floats a, floats b) { return a / b; }
GRADUS_INLINE floats apply(functions::minimum /*function*/, floats a, floats b) { return a != a ? a : a < b ? a : b; }
GRADUS_INLINE floats apply(functions::maximum /*function*/, floats a, floats b) { return a != a ? a : larger(a, b); }
GRADUS_INLINE floats apply(functions::negate /*function*/, floats x) { return -x; }
GRADUS_INLINE floats apply(functions::abs /*function*/, floats x) { return magnitude(x); }
GRADUS_INLINE floats apply(functions::relu /*function*/, floats x) { return x <= 0 ? floats{} : x; }
GRADUS_INLINE floats apply(functions::sqrt /*function*/, floats x) { return square_root(x); }
GRADUS_INLINE floats apply(functions::rsqrt /*function*/, floats x) { return 1.0F / square_root(x); }

GRADUS_INLINE ints apply(functions::equal /*function*/, floats a, floats b) { return a == b; }
GRADUS_INLINE ints apply(functions::not_equal /*function*/, floats a, floats b) { return a != b; }
GRADUS_INLINE ints apply(functions::less /*function*/, floats a, floats b) { return a < b; }
GRADUS_INLINE ints apply(functions::less_equal /*function*/, floats a, floats b) { return a <= b; }
GRADUS_INLINE ints apply(functions::greater /*function*/, floats a, floats b) { return a > b; }
GRADUS_INLINE ints apply(functions::greater_equal /*function*/, floats a, floats b) { return a >= b; }
GRADUS_INLINE ints apply(functions::isnan /*function*/, floats x) { return nans_in(x); }
GRADUS_INLINE ints apply(functions::isfinite /*function*/, floats x) { return magnitude(x) < infinity; }

GRADUS_INLINE floats apply(functions::clamp /*function*/, floats x, floats low, floats high) {
  return apply(functions::minimum{}, apply(functions::maximum{}, x, low), high);
}

GRADUS_INLINE floats apply(functions::floor /*function*/, floats x) {
  const floats nearest = magnitude(x) < 0x1p23F ? with_sign_of(x, magnitude(x) + 0x1p23F - 0x1p23F) : x;
  return nearest > x ? nearest - 1.0F : nearest;
}

GRADUS_INLINE floats apply(functions::exp /*function*/, floats x) {
  ints twos;
  const floats rest = exponential_parts(larger(splat(-104.0F), x > 89.0F ? splat(89.0F) : x), twos);
  return times_two_to_the(rest + 1.0F, twos);
}

GRADUS_INLINE floats apply(functions::sigmoid /*function*/, floats x) {
  return 1.0F / (1.0F + apply(functions::exp{}, -x));
}

GRADUS_INLINE floats apply(functions::tanh /*function*/, floats x) {
  ints twos;
  const floats rest = exponential_parts(magnitude(x) > 10.0F ? splat(20.0F) : 2.0F * magnitude(x), twos);
  const floats expm1 = multiply_add(rest, two_to_the(twos), two_to_the(twos) - 1.0F);
  return with_sign_of(x, expm1 / (expm1 + 2.0F));
}

GRADUS_INLINE floats apply(functions::log /*function*/, floats x) {
  if (lanes_set(abnormal(x)) == 0) [[likely]]
    return logarithm(x, floats{});
  const floats undone = x < FLT_MIN ? splat(-23 * std::numbers::ln2_v<float>) : floats{};
  return with_edges_of_logarithm(x, logarithm(x < FLT_MIN ? x * 0x1p23F : x, undone));
}

GRADUS_INLINE floats apply(functions::log1p /*function*/, floats x) {
  const floats sum = 1.0F + x;
  const floats result = logarithm(sum, (x - (sum - 1.0F)) / sum);  // With what the sum has rounded away.
  if (lanes_set(abnormal(sum)) == 0) [[likely]]
    return result;
  return with_edges_of_logarithm(sum, result);
}

GRADUS_INLINE floats apply(functions::softplus /*function*/, floats x) {
  return larger(floats{}, x) + apply(functions::log1p{}, apply(functions::exp{}, -magnitude(x)));
}

GRADUS_INLINE floats apply(functions::erf /*function*/, floats x) {
  const floats near = polynomial(x * x, 0.128379166F, -0.37612626F, 0.112835854F, -0.0268538129F, 5.18832775e-3F,
                                 -8.01019371e-4F, 7.85386146e-5F);
  const floats past_one = (magnitude(x) > 4.0F ? splat(4.0F) : magnitude(x)) - 1.0F;
  const floats log_tail = polynomial(past_one, -1.84960556F, -2.6389668F, -0.84311831F, -0.0415006876F, 9.89089161e-3F,
                                     -1.82616326e-3F, 1.85574027e-4F);
  return past_one < 0 ? multiply_add(x, near, x) : with_sign_of(x, 1.0F - exponential(log_tail));
}

/// For x within a quarter turn of 0.
GRADUS_INLINE floats small_sine(floats x) {
  const floats series =
      polynomial(x * x, -0.166666672F, 8.33333097e-3F, -1.98408525e-4F, 2.75245566e-6F, -2.3874092e-8F);
  return multiply_add(x * x * x, series, x);
}

GRADUS_INLINE floats apply(functions::box_muller /*function*/, floats a, floats b) {
  return square_root(-2.0F * logarithm(a, floats{})) * small_sine(std::numbers::pi_v<float> * (b - 0.5F));
}

/// |a|^b for a normal `a` and a finite `b`. The exponent, b log2 |a|, needs more bits than a float has. So it is held
/// in two parts, and fused multiply-adds recover what each product rounds away.
GRADUS_INLINE floats power_of_magnitude(floats a, floats b) {
  constexpr auto factor = static_cast<float>(2 * std::numbers::log2e);
  constexpr auto rest_of_factor = static_cast<float>(2 * std::numbers::log2e - factor);
  ints twos;
  const floats f = mantissa_near_one(magnitude(a), twos) - 1.0F;

  // ln(1 + f) = 2 atanh(s), where s = f / (2 + f).
  const floats inverse = 1.0F / (2.0F + f);
  const floats s = f * inverse;
  const floats lost = multiply_add(-s, f, multiply_add(s, splat(-2.0F), f)) * inverse;
  const floats tail = multiply_add(s * s * s, polynomial(s * s, 1.0F / 3, 1.0F / 5, 1.0F / 7, 1.0F / 9, 1.0F / 11),
                                   multiply_add(s * s, lost, lost));
  const floats whole_log = __builtin_convertvector(twos, floats);
  const floats high = multiply_add(s, splat(factor), whole_log);
  const floats low = multiply_add(
      tail, splat(factor), multiply_add(s, splat(rest_of_factor), multiply_add(s, splat(factor), whole_log - high)));

  const floats rough = b * (high + low);
  const auto whole = ints(nearest_integers(b, high + low));
  const floats rest = multiply_add(b, low, multiply_add(b, high, -__builtin_convertvector(whole, floats)));
  const floats out_of_range = rough > 0 ? splat(infinity) : floats{};
  return magnitude(rough) < 200.0F ? times_two_to_the(small_expm1(rest * std::numbers::ln2_v<float>) + 1.0F, whole)
                                   : out_of_range;
}

[[gnu::noinline]] inline floats with_plain_powers(floats result, floats a, floats b, unsigned lanes) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    result[lane] = std::pow(a[lane], b[lane]);
  }
  return result;
}

GRADUS_INLINE floats apply(functions::pow /*function*/, floats a, floats b) {
  if (lanes_set(b != 2.0F) == 0) [[likely]]
    return a * a;
  if (lanes_set(b != 3.0F) == 0) return a * a * a;

  floats result = power_of_magnitude(a, b);
  if (lanes_set(a < 0) != 0) {
    const floats signed_result = apply(functions::floor{}, b * 0.5F) == b * 0.5F ? result : -result;
    const floats nan = splat(std::numeric_limits<float>::quiet_NaN());
    result = a < 0 ? (apply(functions::floor{}, b) == b ? signed_result : nan) : result;
  }
  const unsigned usual = fuses ? ~lanes_set(abnormal(magnitude(a))) & lanes_set(magnitude(b) < infinity) : 0;
  if (const unsigned rare = usual ^ ((1U << width) - 1); rare != 0) result = with_plain_powers(result, a, b, rare);
  result = b == 2.0F ? a * a : result;
  return b == 3.0F ? a * a * a : result;
}
