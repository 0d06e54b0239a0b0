#pragma once

/// A view shares its operand's storage. An axis is chosen by name, `op<axis::seq>(x)`, by position, `op<nth<-1>>(x)`,
/// or at run time with a last argument, `op(x, 1)`.

#include <algorithm>
#include <concepts>
#include <limits>
#include <utility>

#include <gradus/kernels/map.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {

/// A slice in Python's sense: negative ends count from the back, and ends outside the axis are clamped.
struct interval {
  index_t begin = 0;                                  ///< The first index.
  index_t end = std::numeric_limits<index_t>::max();  ///< One past the last.
  index_t step = 1;                                   ///< At least 1.
};

namespace detail {

template <class X, class Shape>
auto view_as(const sized<Shape>& /*inferred*/, array&& data) {
  using T = typename X::value_type;
  using Device = typename X::device_type;
  return wrap<std::conditional_t<any_tensor<X>, tensor<Shape, T, Device>, tensor_ref<Shape, T, Device>>>(
      std::move(data));
}

array sliced(const array& source, int axis, interval range);

array transposed(array source, int one, int other);

/// The axes that `order` lists, in that order.
array permuted(const array& source, const per_axis<int>& order);

template <class Shape>
sized<Shape> requested(std::string_view operation, const extents& sizes) {
  return {checked_sizes(operation, declared_shape<Shape>, sizes)};
}

}  // namespace detail

/// The size of one axis: `size_of<axis::seq>(x)`.
template <class Axis = detail::no_axis, tensor_or_ref X>
index_t size_of(const X& x, std::integral auto... position) {
  return x.sizes()[detail::infer<detail::rules::keep_axis>("size_of", detail::shape_of(x),
                                                           detail::choose_axis<Axis>(position...))
                       .axis];
}

/// The elements at one index of an axis, which is dropped. A negative index counts from the end.
/// \throws out_of_range if the index is outside the axis.
template <class Axis = detail::no_axis, tensor_or_ref X>
auto select(const X& x, index_t index, std::integral auto... position) {
  using namespace detail;
  const auto result = infer<rules::drop_axis>("select", shape_of(x), choose_axis<Axis>(position...));
  const index_t at = checked_position("select", index, x.sizes()[result.axis]);
  return view_as<X>(result, without_axis(narrowed(array_of(x), result.axis, at, 1), result.axis));
}

/// A part of an axis: `slice<axis::seq>(x, {.begin = -4})`.
/// \throws invalid_argument if the step is not positive.
template <class Axis = detail::no_axis, tensor_or_ref X>
auto slice(const X& x, interval range, std::integral auto... position) {
  using namespace detail;
  const auto result = infer<rules::resize_axis>("slice", shape_of(x), choose_axis<Axis>(position...));
  return view_as<X>(result, sliced(array_of(x), result.axis, range));
}

/// Drops an axis of size 1.
/// \throws shape_mismatch if it has another size.
template <class Axis = detail::no_axis, tensor_or_ref X>
auto squeeze(const X& x, std::integral auto... position) {
  using namespace detail;
  const auto result = infer<rules::squeeze>("squeeze", shape_of(x), choose_axis<Axis>(position...));
  return view_as<X>(result, without_axis(array_of(x), result.axis));
}

/// Adds an axis of size 1, at a position of the result: `unsqueeze<nth<1>, axis::seq>(x)`.
template <class Position = detail::no_axis, class Name = unnamed, tensor_or_ref X>
auto unsqueeze(const X& x, std::integral auto... position) {
  using namespace detail;
  const auto result = infer<rules::insert_axis>("unsqueeze", shape_of(x), sized<shape<dim<Name, 1>>>{{1}},
                                                choose_axis<Position>(position...));
  return view_as<X>(result, with_axis(array_of(x), result.axis));
}

/// Gives an axis another name: `rename<nth<0>, axis::batch>(x)`.
template <class Axis, class Name, tensor_or_ref X>
auto rename(const X& x) {
  using namespace detail;
  return view_as<X>(infer<rules::rename_axis>("rename", shape_of(x), sized<shape<dim<Name>>>{{1}}, choose_axis<Axis>()),
                    array(array_of(x)));
}

/// Swaps two axes.
template <class One, class Other, tensor_or_ref X>
auto transpose(const X& x) {
  using namespace detail;
  const auto result = infer<rules::swap_axes>("transpose", shape_of(x), choose_axis<One>(), choose_axis<Other>());
  return view_as<X>(result, transposed(array_of(x), result.axes[0], result.axes[1]));
}

/// Swaps the axes at two positions that are known at run time.
template <tensor_or_ref X>
auto transpose(const X& x, int one, int other) {
  using namespace detail;
  const auto result =
      infer<rules::swap_axes>("transpose", shape_of(x), choose_axis<no_axis>(one), choose_axis<no_axis>(other));
  return view_as<X>(result, transposed(array_of(x), result.axes[0], result.axes[1]));
}

/// The same elements in another shape. One size may be `dynamic`, and is then inferred. The elements are copied only
/// if no strides can describe the result.
/// \throws shape_mismatch if the element counts differ, or a size cannot be inferred.
template <class Shape = any_shape, class FromShape, class T, class Device>
tensor<Shape, T, Device> reshape(const tensor<FromShape, T, Device>& x,
                                 const extents& sizes = detail::declared_shape<Shape>.sizes()) {
  using namespace detail;
  const auto result = infer<rules::reshape>("reshape", shape_of(x), requested<Shape>("reshape", sizes));
  if (std::count(result.sizes.begin(), result.sizes.end(), dynamic) > 0) {
    fail(failure_code::shape_mismatch, "reshape: the sizes of ", result.sizes, " cannot be inferred from ", x.sizes());
  }
  return wrap<tensor<Shape, T, Device>>(reshaped<T, Device>(array_of(x), result.sizes));
}

/// Repeats axes of size 1, and adds leading ones, without copying.
/// \throws shape_mismatch if an axis of another size would have to change.
template <class Shape = any_shape, class FromShape, class T, class Device>
tensor<Shape, T, Device> expand(const tensor<FromShape, T, Device>& x,
                                const extents& sizes = detail::declared_shape<Shape>.sizes()) {
  using namespace detail;
  const auto result = infer<rules::expand>("expand", shape_of(x), requested<Shape>("expand", sizes));
  require_valid_sizes(result.sizes);
  return wrap<tensor<Shape, T, Device>>(broadcast_to(array_of(x), result.sizes));
}

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/tensor/views.ipp>
#endif
