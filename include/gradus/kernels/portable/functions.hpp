#pragma once

// What the pointwise operations compute. None has undefined behaviour: integers wrap, and division by zero gives zero.

#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>
#include <type_traits>

#include <gradus/types/dtype.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

template <class T>
GRADUS_PORTABLE constexpr bool is_nan(T value) noexcept {
  if constexpr (std::floating_point<T>) return __builtin_isnan(value);
  return false;
}

/// A float that does not fit an integer type saturates, and a NaN becomes zero.
template <class To, class From>
GRADUS_PORTABLE constexpr To convert(From from) noexcept {
  if constexpr (std::same_as<To, From>) {
    return from;
  } else {
    using source = arithmetic_t<From>;
    const source value = from;
    if constexpr (std::floating_point<source> && std::integral<To> && !std::same_as<To, bool>) {
      if (is_nan(value)) return 0;
      if (value <= static_cast<source>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
      if (value >= static_cast<source>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    }
    return static_cast<To>(static_cast<arithmetic_t<To>>(value));
  }
}

template <class T>
GRADUS_PORTABLE constexpr auto wrapping(T value) noexcept {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(+value);
  } else {
    return value;
  }
}

namespace functions {

/// What a function accepts, and whether it gives a bool or its operands' type.
template <class Accepted, bool IsPredicate = false>
struct over {
  using accepted = Accepted;
  template <class T>
  using result = std::conditional_t<IsPredicate, bool, T>;
};

using arithmetic = over<elements::numbers>;
using analytic = over<elements::floating_point>;
using comparison = over<elements::any, true>;
using logical = over<elements::boolean>;

// The call operators differ only in their expression, and are templates so that each is compiled only when used.
#define GRADUS_FUNCTION(name, kind, parameters, expression) \
  struct name : kind {                                      \
    template <class T>                                      \
    GRADUS_PORTABLE result<T> operator() parameters const { \
      return static_cast<result<T>>(expression);            \
    }                                                       \
  }

template <class T>
GRADUS_PORTABLE T quotient(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(-wrapping(a));
  }
  return static_cast<T>(a / b);
}

template <class T>
GRADUS_PORTABLE T magnitude(T x) {
  if constexpr (std::floating_point<T>) return std::fabs(x);
  return x > 0 ? x : static_cast<T>(-wrapping(x));
}

GRADUS_FUNCTION(identity, over<elements::any>, (T x), x);
GRADUS_FUNCTION(add, arithmetic, (T a, T b), wrapping(a) + wrapping(b));
GRADUS_FUNCTION(subtract, arithmetic, (T a, T b), wrapping(a) - wrapping(b));
GRADUS_FUNCTION(multiply, arithmetic, (T a, T b), wrapping(a) * wrapping(b));
GRADUS_FUNCTION(divide, arithmetic, (T a, T b), quotient(a, b));
GRADUS_FUNCTION(minimum, arithmetic, (T a, T b), a < b || is_nan(a) ? a : b);
GRADUS_FUNCTION(maximum, arithmetic, (T a, T b), a > b || is_nan(a) ? a : b);
GRADUS_FUNCTION(clamp, arithmetic, (T x, T low, T high), minimum{}(maximum{}(x, low), high));
GRADUS_FUNCTION(negate, arithmetic, (T x), -wrapping(x));
GRADUS_FUNCTION(abs, arithmetic, (T x), magnitude(x));
GRADUS_FUNCTION(relu, arithmetic, (T x), x > 0 || is_nan(x) ? x : 0);

GRADUS_FUNCTION(equal, comparison, (T a, T b), a == b);
GRADUS_FUNCTION(not_equal, comparison, (T a, T b), a != b);
GRADUS_FUNCTION(less, comparison, (T a, T b), a < b);
GRADUS_FUNCTION(less_equal, comparison, (T a, T b), a <= b);
GRADUS_FUNCTION(greater, comparison, (T a, T b), a > b);
GRADUS_FUNCTION(greater_equal, comparison, (T a, T b), a >= b);
GRADUS_FUNCTION(isnan, comparison, (T x), is_nan(x));
GRADUS_FUNCTION(isfinite, comparison, (T x), std::isfinite(x + 0.0F));

GRADUS_FUNCTION(logical_and, logical, (T a, T b), (a && b));
GRADUS_FUNCTION(logical_or, logical, (T a, T b), a || b);
GRADUS_FUNCTION(logical_not, logical, (T x), !x);

GRADUS_FUNCTION(pow, analytic, (T a, T b), std::pow(a, b));
GRADUS_FUNCTION(exp, analytic, (T x), std::exp(x));
GRADUS_FUNCTION(log, analytic, (T x), std::log(x));
GRADUS_FUNCTION(sqrt, analytic, (T x), std::sqrt(x));
GRADUS_FUNCTION(rsqrt, analytic, (T x), 1 / std::sqrt(x));
GRADUS_FUNCTION(sin, analytic, (T x), std::sin(x));
GRADUS_FUNCTION(cos, analytic, (T x), std::cos(x));
GRADUS_FUNCTION(tanh, analytic, (T x), std::tanh(x));
GRADUS_FUNCTION(erf, analytic, (T x), std::erf(x));
GRADUS_FUNCTION(floor, analytic, (T x), std::floor(x));
GRADUS_FUNCTION(sigmoid, analytic, (T x), 1 / (1 + std::exp(-x)));
GRADUS_FUNCTION(log1p, analytic, (T x), std::log1p(x));
GRADUS_FUNCTION(softplus, analytic, (T x), (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x))));

/// A normal number from two that are uniform between 0 and 1.
GRADUS_FUNCTION(box_muller, analytic, (T a, T b),
                std::sqrt(-2 * std::log(a)) * std::sin(std::numbers::pi_v<T> * (b - 0.5F)));

#undef GRADUS_FUNCTION

struct choose {
  template <class T>
  GRADUS_PORTABLE T operator()(bool condition, T a, T b) const {
    return condition ? a : b;
  }
};

}  // namespace functions
}  // namespace gradus::detail
