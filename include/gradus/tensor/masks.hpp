#pragma once

// Tensors of constants that follow the shape of another: fills, triangles and one-hot rows.

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/tensor/views.hpp>

namespace gradus {
namespace detail {

/// In place of a dtype: that of the operand.
struct same_dtype;

/// True where column <= row + diagonal. The diagonals of the result are the elements of one short vector.
template <class Device>
array lower_triangle(const array& like, int row_axis, int column_axis, index_t diagonal) {
  const index_t rows = like.sizes[row_axis];
  const index_t columns = like.sizes[column_axis];
  const index_t kept = rows + std::clamp(diagonal, -rows, columns - 1) + 1;
  const array diagonals = allocate(dtype::boolean, like.device, {rows + columns});
  fill_with<bool, Device>("tril", diagonals, false);
  fill_with<bool, Device>("tril", narrowed(diagonals, 0, 0, kept), true);

  array mask = broadcast_to(narrowed(diagonals, 0, rows, 1), like.sizes);
  mask.strides[row_axis] = -1;
  mask.strides[column_axis] = 1;
  return mask;
}

}  // namespace detail

/// A tensor of `value` with the shape and device of `x`, and its dtype unless another is given:
/// `full_like<bool>(x, true)`.
template <class To = detail::same_dtype, tensor_or_ref X, detail::scalar Scalar>
  requires element<To> || std::same_as<To, detail::same_dtype>
auto full_like(const X& x, Scalar value) {
  using namespace detail;
  using T = std::conditional_t<element<To>, To, typename X::value_type>;
  static_assert(sizeof(scalar_mistake<Scalar, T>));
  dtype type = x.dtype();
  if constexpr (element<To>) type = dtype_of<To>;
  array result = allocate(type, x.device(), x.sizes());
  fill_with<T, typename X::device_type>("full_like", result, value);
  return wrap<tensor<typename X::shape_type, T, typename X::device_type>>(std::move(result));
}

/// As `full_like`, with zeros.
template <class To = detail::same_dtype, tensor_or_ref X>
auto zeros_like(const X& x) {
  return full_like<To>(x, 0);
}

/// As `full_like`, with ones.
template <class To = detail::same_dtype, tensor_or_ref X>
auto ones_like(const X& x) {
  return full_like<To>(x, 1);
}

/// The lower triangle: `x` where column <= row + diagonal, and zero elsewhere.
template <class Row = nth<-2>, class Column = nth<-1>, any_tensor X>
X tril(const X& x, index_t diagonal = 0) {
  using namespace detail;
  using Device = typename X::device_type;
  const per_axis<int> axes =
      infer<rules::reduce_axes>("tril", shape_of(x), chosen_axis<Row>{}, chosen_axis<Column>{}).axes;
  if (x.element_count() == 0) return x;
  return where(wrap<tensor<typename X::shape_type, bool, Device>>(
                   lower_triangle<Device>(array_of(x), axes[0], axes[1], diagonal)),
               x, 0);
}

/// A new last axis, which holds 1 at each index and 0 elsewhere: `one_hot<dim<axis::vocab>>(ids, 100)`.
/// \throws invalid_argument if `classes` is negative.
/// \throws out_of_range if an index is not below it.
template <class Dim = dim<>, element T = float, class Shape, class Index, class Device>
auto one_hot(const tensor<Shape, Index, Device>& indices, index_t classes) {
  using namespace detail;
  static_assert(sizeof(kind_mistake<Index, elements::indices>));
  if (classes < 0) fail(failure_code::invalid_argument, "one_hot: there cannot be ", classes, " classes");
  const auto inferred = infer<rules::insert_axis>("one_hot", shape_of(indices),
                                                  requested<shape<Dim>>("one_hot", {classes}), chosen_axis<nth<-1>>{});
  const array places = with_axis(array_of(indices), inferred.axis);
  const array one = allocate(dtype_of<T>, indices.device(), {});
  array result = allocate(dtype_of<T>, indices.device(), inferred.sizes);
  fill_with<T, Device>("one_hot", one, 1);
  fill_with<T, Device>("one_hot", result, 0);
  copy_indexed<true, T, Index, Device>("one_hot", broadcast_to(one, places.sizes), result, inferred.axis,
                                       strides_around(result, inferred.axis, 1), places);
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(std::move(result));
}

/// The same where `Dim` gives the number of classes.
template <class Dim, element T = float, any_tensor Indices>
auto one_hot(const Indices& indices) {
  static_assert(sizeof(detail::unless < Dim::size != dynamic, sizes_needed < Dim >>));
  return one_hot<Dim, T>(indices, Dim::size);
}

}  // namespace gradus
