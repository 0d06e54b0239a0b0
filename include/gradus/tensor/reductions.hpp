#pragma once

// A reduction drops its axis. With no axis it takes all the elements, and gives a tensor of no dimensions.

#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include <gradus/kernels/cpu/rows.hpp>
#include <gradus/kernels/map.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

/// An array as a contiguous matrix whose rows run along one axis, or along all of them if that is -1.
struct row_matrix {
  array data;
  index_t rows = 1;
  index_t length = 0;
};

template <class T, class Device>
row_matrix as_rows(const array& source, int axis) {
  if (axis < 0) return {made_contiguous<T, Device>(source), 1, source.count()};
  extents others = source.sizes;
  const index_t length = others.erase(axis);
  return {made_contiguous<T, Device>(with_axis_moved(source, axis, source.rank() - 1)), element_count(others), length};
}

inline void require_elements(std::string_view operation, const row_matrix& matrix) {
  if (matrix.length == 0) fail(failure_code::shape_mismatch, operation, ": there are no elements to choose from");
}

inline void require_int32_positions(std::string_view operation, const row_matrix& matrix) {
  if (matrix.length > std::numeric_limits<std::int32_t>::max()) {
    fail(failure_code::limit_exceeded, operation, ": ", matrix.length, " positions do not fit int32");
  }
}

template <class Function, class Accumulator>
constexpr Accumulator neutral_element() {
  using limits = std::numeric_limits<Accumulator>;
  if constexpr (std::same_as<Function, functions::minimum>)
    return limits::has_infinity ? limits::infinity() : limits::max();
  if constexpr (std::same_as<Function, functions::maximum>)
    return limits::has_infinity ? -limits::infinity() : limits::min();
  return std::same_as<Function, functions::logical_and> ? 1 : 0;
}

template <class Function, class Accepted, class Shape, class T, class Device, class Axis>
auto reduce(std::string_view operation, const tensor<Shape, T, Device>& x, Axis axis, bool average = false) {
  const auto inferred = infer<rules::reduce>(operation, shape_of(x), axis);
  const row_matrix in = as_rows<T, Device>(array_of(x), inferred.axis);
  if (std::same_as<Function, functions::minimum> || std::same_as<Function, functions::maximum>) {
    require_elements(operation, in);
  }
  array result = allocate(x.dtype(), x.device(), inferred.sizes);
  with_element<T, Accepted>(operation, x.dtype(), [&]<class U>() {
    launch<Device>(x.device(), reduce_kernel<Function, U>{{in.rows, in.length},
                                                          in.data.as<U>(),
                                                          result.as<U>(),
                                                          neutral_element<Function, accumulator_t<U>>(),
                                                          average ? static_cast<double>(in.length) : 1});
  });
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(std::move(result));
}

}  // namespace detail

template <class Axis = detail::no_axis, any_tensor X>
auto sum(const X& x, std::integral auto... position) {
  static_assert(sizeof(detail::axis_mistake<detail::rules::reduce, elements::numbers, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::add, elements::numbers>("sum", x, detail::choose_axis<Axis>(position...));
}

template <class Axis = detail::no_axis, any_tensor X>
auto mean(const X& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::axis_mistake<detail::rules::reduce, elements::floating_point, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::add, elements::floating_point>("mean", x,
                                                                          detail::choose_axis<Axis>(position...), true);
}

template <class Axis = detail::no_axis, any_tensor X>
auto max(const X& x, std::integral auto... position) {
  static_assert(sizeof(detail::axis_mistake<detail::rules::reduce, elements::numbers, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::maximum, elements::numbers>("max", x,
                                                                       detail::choose_axis<Axis>(position...));
}

template <class Axis = detail::no_axis, any_tensor X>
auto min(const X& x, std::integral auto... position) {
  static_assert(sizeof(detail::axis_mistake<detail::rules::reduce, elements::numbers, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::minimum, elements::numbers>("min", x,
                                                                       detail::choose_axis<Axis>(position...));
}

template <class Axis = detail::no_axis, any_tensor X>
auto any(const X& x, std::integral auto... position) {
  static_assert(sizeof(detail::axis_mistake<detail::rules::reduce, elements::boolean, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::logical_or, elements::boolean>("any", x,
                                                                          detail::choose_axis<Axis>(position...));
}

template <class Axis = detail::no_axis, any_tensor X>
auto all(const X& x, std::integral auto... position) {
  static_assert(sizeof(detail::axis_mistake<detail::rules::reduce, elements::boolean, X, Axis, decltype(position)...>));
  return detail::reduce<detail::functions::logical_and, elements::boolean>("all", x,
                                                                           detail::choose_axis<Axis>(position...));
}

/// The position of the first largest element, as int32. A NaN counts as the largest.
template <class Axis = detail::no_axis, class Shape, class T, class Device>
auto argmax(const tensor<Shape, T, Device>& x, std::integral auto... position) {
  using namespace detail;
  const auto inferred = infer<rules::reduce>("argmax", shape_of(x), choose_axis<Axis>(position...));
  const row_matrix in = as_rows<T, Device>(array_of(x), inferred.axis);
  require_elements("argmax", in);
  require_int32_positions("argmax", in);
  array result = allocate(dtype::int32, x.device(), inferred.sizes);
  with_element<T>("argmax", x.dtype(), [&]<class U>() {
    launch<Device>(x.device(), argmax_kernel<U>{{in.rows, in.length}, in.data.as<U>(), result.as<std::int32_t>()});
  });
  return wrap<tensor<typename decltype(inferred)::type, std::int32_t, Device>>(std::move(result));
}

}  // namespace gradus
