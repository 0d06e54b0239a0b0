#pragma once

/// A reduction drops its axes: `sum<axis::seq, axis::embed>(x)`, or `sum(x, 1, 2)`. With none it takes all the
/// elements, and gives a tensor of no dimensions.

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

inline void require_elements(std::string_view operation, index_t length) {
  if (length == 0) fail(failure_code::shape_mismatch, operation, ": there are no elements to choose from");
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

/// An array as a stack of matrices, once it is contiguous, whose columns run along some axes. If the last axis is among
/// those there are no columns, and it is one matrix whose rows do.
struct reduction_layout {
  array data;
  index_t length = 1;
  index_t columns = 0;
};

/// No axes stand for all.
reduction_layout laid_out(const array& source, const per_axis<int>& axes);

template <class Function, class Accepted, class T, class Device>
array reduced(std::string_view operation, const array& x, const per_axis<int>& axes, const extents& sizes,
              bool average) {
  const reduction_layout in = laid_out(x, axes);
  if (std::same_as<Function, functions::minimum> || std::same_as<Function, functions::maximum>) {
    require_elements(operation, in.length);
  }
  const array values = made_contiguous<T, Device>(in.data);
  array result = allocate(x.type, x.device, sizes);
  with_element<T, Accepted>(operation, x.type, [&]<class U>() {
    launch<Device>(x.device, reduce_kernel<Function, U>{{result.count(), in.length},
                                                        values.as<U>(),
                                                        result.as<U>(),
                                                        neutral_element<Function, accumulator_t<U>>(),
                                                        average ? static_cast<double>(in.length) : 1,
                                                        in.columns});
  });
  return result;
}

/// Not an alias, whose unused parameter nvcc would drop from a pack expansion.
template <class Position>
struct axis_at {
  using type = runtime_axis;
};

template <class Accepted, class X, class... Axes>
using reduction_mistake = first_mistake<kind_mistake<typename X::value_type, Accepted>,
                                        shape_mistake<rules::reduce_axes, typename X::shape_type, Axes...>>;

template <class... Axes, class X>
auto infer_reduction(std::string_view operation, const X& x, auto... position) {
  return infer<rules::reduce_axes>(operation, shape_of(x), chosen_axis<Axes>{}...,
                                   chosen_axis<runtime_axis>{static_cast<int>(position)}...);
}

/// Runs a kernel that gives one position for each row.
template <template <class> class Kernel, class Shape, class T, class Device, class Axis>
auto find_along(std::string_view operation, const tensor<Shape, T, Device>& x, Axis axis) {
  const auto inferred = infer<rules::reduce>(operation, shape_of(x), axis);
  const row_matrix in = as_rows<T, Device>(array_of(x), inferred.axis);
  require_elements(operation, in.length);
  require_int32_positions(operation, in);
  array result = allocate(dtype::int32, x.device(), inferred.sizes);
  with_element<T>(operation, x.dtype(), [&]<class U>() {
    launch<Device>(x.device(), Kernel<U>{{in.rows, in.length}, in.data.as<U>(), result.as<std::int32_t>()});
  });
  return wrap<tensor<typename decltype(inferred)::type, std::int32_t, Device>>(std::move(result));
}

}  // namespace detail

#define GRADUS_REDUCTION(name, function, accepted, average)                                                            \
  template <class... Axes, any_tensor X>                                                                               \
  auto name(const X& x, std::integral auto... position) {                                                              \
    using namespace detail;                                                                                            \
    static_assert(                                                                                                     \
        sizeof(reduction_mistake<elements::accepted, X, Axes..., typename axis_at<decltype(position)>::type...>));     \
    using T = typename X::value_type;                                                                                  \
    using Device = typename X::device_type;                                                                            \
    const auto inferred = infer_reduction<Axes...>(#name, x, position...);                                             \
    return wrap<tensor<typename decltype(inferred)::type, T, Device>>(                                                 \
        reduced<functions::function, elements::accepted, T, Device>(#name, array_of(x), inferred.axes, inferred.sizes, \
                                                                    average));                                         \
  }

/// The sum along some axes.
GRADUS_REDUCTION(sum, add, numbers, false)
/// The mean along some axes, of a floating-point tensor.
GRADUS_REDUCTION(mean, add, floating_point, true)
/// The largest element along some axes.
/// \throws shape_mismatch if one of them has no elements.
GRADUS_REDUCTION(max, maximum, numbers, false)
/// The smallest element along some axes.
/// \throws shape_mismatch if one of them has no elements.
GRADUS_REDUCTION(min, minimum, numbers, false)
/// Whether any element of a mask is true, along some axes.
GRADUS_REDUCTION(any, logical_or, boolean, false)
/// Whether all elements of a mask are true, along some axes.
GRADUS_REDUCTION(all, logical_and, boolean, false)

#undef GRADUS_REDUCTION

/// The position of the first NaN, or else of the first largest element, as int32.
/// \throws shape_mismatch if the axis has no elements.
/// \throws limit_exceeded if its size does not fit int32.
template <class Axis = detail::no_axis, class Shape, class T, class Device>
auto argmax(const tensor<Shape, T, Device>& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::shape_mistake<detail::rules::reduce, Shape, detail::axis_operand<Axis, decltype(position)...>>));
  return detail::find_along<detail::argmax_kernel>("argmax", x, detail::choose_axis<Axis>(position...));
}

/// The position of the first NaN, or else of the first smallest element, as int32.
/// \throws shape_mismatch if the axis has no elements.
/// \throws limit_exceeded if its size does not fit int32.
template <class Axis = detail::no_axis, class Shape, class T, class Device>
auto argmin(const tensor<Shape, T, Device>& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::shape_mistake<detail::rules::reduce, Shape, detail::axis_operand<Axis, decltype(position)...>>));
  return detail::find_along<detail::argmin_kernel>("argmin", x, detail::choose_axis<Axis>(position...));
}

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/tensor/reductions.ipp>
#endif
