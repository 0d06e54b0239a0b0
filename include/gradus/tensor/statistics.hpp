#pragma once

// Reductions that are made of others. They take their axes as `sum` does.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string_view>
#include <utility>

#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

/// What `var` divides by.
struct variance_options {
  index_t correction = 1;  ///< The squares are divided by their number less this. torch takes 1, and NumPy 0.
};

/// What `allclose` allows. Two values are close if |a - b| <= atol + rtol * |b|.
struct tolerance_options {
  double rtol = 1e-5;  ///< The relative tolerance.
  double atol = 1e-8;  ///< The absolute tolerance.
};

namespace detail {

/// `x` in the type in which its arithmetic is done.
template <class T, class Device>
auto for_arithmetic(const array& x) {
  return cast<arithmetic_t<T>>(wrap<tensor<any_shape, T, Device>>(x));
}

/// A reduction that leaves its axes a size of 1, so that the result broadcasts against `x`.
template <class Function, class X>
X reduced_to_ones(std::string_view operation, const X& x, const per_axis<int>& axes, bool average = false) {
  extents sizes = x.sizes();
  if (axes.rank() == 0) std::fill(sizes.begin(), sizes.end(), 1);
  for (const int axis : axes) sizes[axis] = 1;
  return wrap<X>(reduced<Function, elements::floating_point, typename X::value_type, typename X::device_type>(
      operation, array_of(x), axes, sizes, average));
}

/// `compute` is given the values, the axes and the number of values that make one result.
template <class X, class Shape>
auto statistic(std::string_view operation, const X& x, const sized<Shape>& inferred, const auto& compute) {
  using T = typename X::value_type;
  using Device = typename X::device_type;
  const index_t length = laid_out(array_of(x), inferred.axes).length;
  array result;
  with_element<T, elements::floating_point>(operation, x.dtype(), [&]<class U>() {
    const auto values = compute(for_arithmetic<U, Device>(array_of(x)), inferred.axes, length);
    result = reshaped<U, Device>(array_of(cast<U>(values)), inferred.sizes);
  });
  return wrap<tensor<Shape, T, Device>>(std::move(result));
}

template <class X, class Shape>
auto variance(const X& x, const sized<Shape>& inferred, index_t correction) {
  if (correction < 0)
    fail(failure_code::invalid_argument, "var: the correction is ", correction, ", but cannot be negative");
  return statistic("var", x, inferred, [=](const auto& values, const per_axis<int>& axes, index_t length) {
    const auto centred = values - reduced_to_ones<functions::add>("var", values, axes, true);
    return reduced_to_ones<functions::add>("var", centred * centred, axes) / std::max<index_t>(length - correction, 0);
  });
}

}  // namespace detail

/// The variance along some axes. A layer norm takes `{.correction = 0}`.
/// \throws invalid_argument if the correction is negative.
template <class... Axes, any_tensor X>
auto var(const X& x, variance_options options, std::integral auto... position) {
  using namespace detail;
  static_assert(
      sizeof(reduction_mistake<elements::floating_point, X, Axes..., typename axis_at<decltype(position)>::type...>));
  return variance(x, infer_reduction<Axes...>("var", x, position...), options.correction);
}

/// The same with a correction of 1.
template <class... Axes, any_tensor X>
auto var(const X& x, std::integral auto... position) {
  return var<Axes...>(x, variance_options{}, position...);
}

/// log(sum(exp(x))), without overflow.
template <class... Axes, any_tensor X>
auto logsumexp(const X& x, std::integral auto... position) {
  using namespace detail;
  static_assert(
      sizeof(reduction_mistake<elements::floating_point, X, Axes..., typename axis_at<decltype(position)>::type...>));
  const auto compute = [](const auto& values, const per_axis<int>& axes, index_t length) {
    if (length == 0) return log(reduced_to_ones<functions::add>("logsumexp", values, axes));
    const auto top = reduced_to_ones<functions::maximum>("logsumexp", values, axes);
    const auto shift = where(isfinite(top), top, 0);
    return log(reduced_to_ones<functions::add>("logsumexp", exp(values - shift), axes)) + shift;
  };
  return statistic("logsumexp", x, infer_reduction<Axes...>("logsumexp", x, position...), compute);
}

/// Whether all elements are close, after broadcasting. An infinity is close only to itself, and a NaN to nothing.
/// It waits for the device.
/// \throws invalid_argument if a tolerance is negative or NaN.
template <any_tensor A, any_tensor B>
bool allclose(const A& a, const B& b, tolerance_options tolerance = {}) {
  using namespace detail;
  static_assert(sizeof(operands_mistake<elements::floating_point, A, B>));
  using Device = operand_device<A, B>;
  if (std::isnan(tolerance.rtol + tolerance.atol) || tolerance.rtol < 0 || tolerance.atol < 0) {
    fail(failure_code::invalid_argument, "allclose: rtol ", tolerance.rtol, " and atol ", tolerance.atol,
         " cannot be negative");
  }
  infer<rules::broadcast>("allclose", shape_of(a), shape_of(b));
  bool result = false;
  with_element<operand_dtype<A, B>, elements::floating_point>(
      "allclose", leading_array("allclose", a, b).type, [&]<class U>() {
        const auto wanted = for_arithmetic<U, Device>(array_of(b));
        const auto actual = for_arithmetic<U, Device>(array_of(a));
        const auto distance = abs(actual - wanted);
        const auto close = isfinite(distance) && distance <= abs(wanted) * tolerance.rtol + tolerance.atol;
        result = to<cpu>(all(close || actual == wanted))();
      });
  return result;
}

}  // namespace gradus
