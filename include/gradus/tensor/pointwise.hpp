#pragma once

/// In the operations on each element, operands broadcast as in NumPy, and one of two may be a scalar, which takes the
/// tensor's dtype. Arithmetic takes any dtype but bool, and integers wrap. Comparisons give bool. Powers, roots,
/// logarithms and the like take floating-point dtypes.

#include <string_view>
#include <utility>

#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

template <class A, class B>
concept operands = (any_tensor<A> && (any_tensor<B> || scalar<B>)) || (scalar<A> && any_tensor<B>);

/// A scalar is typed as a tensor of no dimensions that leaves dtype and device to its partner.
template <class X>
using typed_as = std::conditional_t<scalar<X>, tensor<shape<>, any_dtype, any_device>, X>;

template <class X>
auto operand_shape(const X& x) {
  if constexpr (scalar<X>) {
    return sized<shape<>>{};
  } else {
    return shape_of(x);
  }
}

template <class A, class B>
using operand_dtype = common_dtype<typename typed_as<A>::value_type, typename typed_as<B>::value_type>;

template <class Accepted, class A, class B>
using operands_mistake = first_mistake<
    pair_mistake<rules::broadcast, typed_as<A>, typed_as<B>>, kind_mistake<operand_dtype<A, B>, Accepted>,
    scalar_mistake<std::conditional_t<scalar<A>, A, std::conditional_t<scalar<B>, B, int>>, operand_dtype<A, B>>>;

template <class A, class B>
using operand_device = common_device<typename typed_as<A>::device_type, typename typed_as<B>::device_type>;

/// The array that gives two operands their dtype and device at run time.
template <class A, class B>
const array& leading_array(std::string_view operation, const A& a, const B& b) {
  if constexpr (scalar<A>) {
    return array_of(b);
  } else {
    if constexpr (!scalar<B>) {
      require_same(operation, a.dtype(), b.dtype());
      require_same(operation, a.device(), b.device());
    }
    return array_of(a);
  }
}

/// A scalar is held as `Held`.
template <class T, class Held = T, class X>
auto input_from(std::string_view operation, const array& out, const X& x) {
  if constexpr (scalar<X>) {
    return input_for<Held>(out, element_from<Held>(operation, x));
  } else {
    return input_for<T>(out, array_of(x));
  }
}

template <class Function, class Shape, class T, class Device, class... Operands>
auto map(std::string_view operation, const extents& sizes, const array& like, const Operands&... inputs) {
  array result;
  with_element<T, typename Function::accepted>(operation, like.type, [&]<class U>() {
    using out = typename Function::template result<U>;
    result = allocate(dtype_of<out>, like.device, sizes);
    // Beside a small float, a scalar is rounded only to be compared.
    using held = std::conditional_t<std::same_as<out, bool>, U, arithmetic_t<U>>;
    map_into<Function, out, Device>(result, input_from<U, held>(operation, result, inputs)...);
  });
  return wrap<tensor<Shape, typename Function::template result<T>, Device>>(std::move(result));
}

template <class Function, class Shape, class T, class Device>
auto unary(std::string_view operation, const tensor<Shape, T, Device>& x) {
  return map<Function, Shape, T, Device>(operation, x.sizes(), array_of(x), x);
}

template <class Function, class A, class B>
auto binary(std::string_view operation, const A& a, const B& b) {
  using T = operand_dtype<A, B>;
  const auto result = infer<rules::broadcast>(operation, operand_shape(a), operand_shape(b));
  return map<Function, typename decltype(result)::type, T, operand_device<A, B>>(operation, result.sizes,
                                                                                 leading_array(operation, a, b), a, b);
}

}  // namespace detail

#define GRADUS_UNARY(spelling, function)                                                                        \
  template <any_tensor X>                                                                                       \
  auto spelling(const X& x) {                                                                                   \
    static_assert(sizeof(detail::kind_mistake<typename X::value_type, detail::functions::function::accepted>)); \
    return detail::unary<detail::functions::function>(#function, x);                                            \
  }

#define GRADUS_BINARY(spelling, function)                                                         \
  template <class A, class B>                                                                     \
    requires detail::operands<A, B>                                                               \
  auto spelling(const A& a, const B& b) {                                                         \
    static_assert(sizeof(detail::operands_mistake<detail::functions::function::accepted, A, B>)); \
    return detail::binary<detail::functions::function>(#function, a, b);                          \
  }

/// Adds, element by element.
GRADUS_BINARY(operator+, add)
/// Subtracts, element by element.
GRADUS_BINARY(operator-, subtract)
/// Multiplies, element by element.
GRADUS_BINARY(operator*, multiply)
/// Divides, element by element. Integers round towards zero, and give zero when divided by zero.
GRADUS_BINARY(operator/, divide)
/// True where the elements are equal.
GRADUS_BINARY(operator==, equal)
/// True where they differ.
GRADUS_BINARY(operator!=, not_equal)
/// True where `a` is less than `b`.
GRADUS_BINARY(operator<, less)
/// True where `a` is at most `b`.
GRADUS_BINARY(operator<=, less_equal)
/// True where `a` is greater than `b`.
GRADUS_BINARY(operator>, greater)
/// True where `a` is at least `b`.
GRADUS_BINARY(operator>=, greater_equal)
/// True where both masks are.
GRADUS_BINARY(operator&&, logical_and)
/// True where either mask is.
GRADUS_BINARY(operator||, logical_or)
/// The lesser of each pair, or NaN if either is.
GRADUS_BINARY(minimum, minimum)
/// The greater of each pair, or NaN if either is.
GRADUS_BINARY(maximum, maximum)
/// `a` to the power of `b`.
GRADUS_BINARY(pow, pow)

/// Negates each element.
GRADUS_UNARY(operator-, negate)
/// True where the mask is false.
GRADUS_UNARY(operator!, logical_not)
/// The absolute value of each element.
GRADUS_UNARY(abs, abs)
/// `x` with zero in place of its negative elements.
GRADUS_UNARY(relu, relu)
/// e to the power of each element.
GRADUS_UNARY(exp, exp)
/// The natural logarithm of each element.
GRADUS_UNARY(log, log)
/// log(1 + x), accurate for small x.
GRADUS_UNARY(log1p, log1p)
/// The square root of each element.
GRADUS_UNARY(sqrt, sqrt)
/// 1 / sqrt(x).
GRADUS_UNARY(rsqrt, rsqrt)
/// The sine of each element, in radians.
GRADUS_UNARY(sin, sin)
/// The cosine of each element, in radians.
GRADUS_UNARY(cos, cos)
/// The hyperbolic tangent of each element.
GRADUS_UNARY(tanh, tanh)
/// The error function of each element.
GRADUS_UNARY(erf, erf)
/// Rounds each element down.
GRADUS_UNARY(floor, floor)
/// 1 / (1 + exp(-x)).
GRADUS_UNARY(sigmoid, sigmoid)
/// log(1 + exp(x)), without overflow.
GRADUS_UNARY(softplus, softplus)
/// True where an element is NaN.
GRADUS_UNARY(isnan, isnan)
/// True where an element is neither infinite nor NaN.
GRADUS_UNARY(isfinite, isfinite)

#undef GRADUS_BINARY
#undef GRADUS_UNARY

/// `x` with each element brought into the range from `low` to `high`.
template <any_tensor X, detail::scalar Low, detail::scalar High>
X clamp(const X& x, Low low, High high) {
  using namespace detail;
  static_assert(
      sizeof(first_mistake<operands_mistake<elements::numbers, X, Low>, operands_mistake<elements::numbers, X, High>>));
  return detail::map<functions::clamp, typename X::shape_type, typename X::value_type, typename X::device_type>(
      "clamp", x.sizes(), array_of(x), x, low, high);
}

/// `a` where the mask is true and `b` elsewhere.
template <any_tensor Mask, class A, class B>
  requires detail::operands<A, B>
auto where(const Mask& mask, const A& a, const B& b) {
  using namespace detail;
  using T = operand_dtype<A, B>;
  using Device = common_device<typename Mask::device_type, operand_device<A, B>>;
  static_assert(sizeof(
      first_mistake<kind_mistake<typename Mask::value_type, elements::boolean>, operands_mistake<elements::any, A, B>,
                    device_mistake<typename Mask::device_type, operand_device<A, B>>>));
  const auto inferred = infer<rules::broadcast>("where", shape_of(mask), operand_shape(a), operand_shape(b));
  const array& like = leading_array("where", a, b);
  require_same("where", mask.dtype(), dtype::boolean);
  require_same("where", mask.device(), like.device);

  array result = allocate(like.type, like.device, inferred.sizes);
  with_element<T>("where", like.type, [&]<class U>() {
    map_into<functions::choose, U, Device>(result, input_for<bool>(result, array_of(mask)),
                                           input_from<U>("where", result, a), input_from<U>("where", result, b));
  });
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(std::move(result));
}

/// `x` with `value` where the mask is true.
template <any_tensor X, any_tensor Mask, detail::scalar Scalar>
auto masked_fill(const X& x, const Mask& mask, Scalar value) {
  return where(mask, value, x);
}

}  // namespace gradus
