#pragma once

/// Indices are tensors of int32 or int64, and never negative. One that is outside its axis throws `out_of_range`: at
/// once on `cpu`, and elsewhere at the next transfer to the host.

#include <concepts>
#include <span>
#include <string_view>
#include <utility>

#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/writing.hpp>

namespace gradus {
namespace detail {

/// Copies between `dense` and `indexed`, whose stride along the indexed axis is left out of `indexed_strides`.
template <bool Scatter, class T, class Index, class Device>
void copy_indexed(const char* operation, const array& dense, const array& indexed, int axis,
                  const extents& indexed_strides, const array& indices) {
  require_same(operation, indexed.device, indices.device);
  const strided_walk<3> walk = walk_over(dense, indexed_strides, broadcast_strides(indices, dense.sizes));
  with_element<T>(operation, dense.type, [&]<class U>() {
    with_element<Index, elements::indices>(operation, indices.type, [&]<class I>() {
      const indexed_copy_body<U, I, Scatter> body{(Scatter ? indexed : dense).template as<U>(),
                                                  (Scatter ? dense : indexed).template as<U>(),
                                                  indices.as<I>(),
                                                  indexed.sizes[axis],
                                                  indexed.strides[axis],
                                                  operation,
                                                  fault_of(dense.device)};
      launch<Device>(dense.device, strided_kernel<indexed_copy_body<U, I, Scatter>, 3>{body, walk});
    });
  });
}

/// The strides of `source` with `count` zeros in place of one axis.
inline extents strides_around(const array& source, int axis, int count) {
  extents strides = source.strides;
  strides.erase(axis);
  while (count-- > 0) strides.insert(axis, 0);
  return strides;
}

/// A scalar or a tensor, in the shape of `indices`.
template <class T, class Device, class Indices, class Values>
array scattered_values(std::string_view operation, const array& target, const Indices& indices, const Values& values) {
  if constexpr (scalar<Values>) {
    static_assert(sizeof(scalar_mistake<Values, T>));
    const array source = allocate(target.type, target.device, {});
    fill_with<T, Device>(operation, source, values);
    return broadcast_to(source, indices.sizes());
  } else {
    static_assert(sizeof(pair_mistake<rules::expand, Values, tensor<typename Indices::shape_type, T, Device>>));
    infer<rules::expand>(operation, shape_of(values), shape_of(indices));
    require_same(operation, target.type, values.dtype());
    require_same(operation, target.device, values.device());
    return broadcast_to(array_of(values), indices.sizes());
  }
}

}  // namespace detail

/// Picks elements along an axis. Along the last axis of a matrix, result[i, j] = x[i, indices[i, j]]. The other axes
/// must agree.
/// \throws out_of_range if an index is outside the axis.
template <class Axis = detail::no_axis, class Shape, class T, class Device, any_tensor Indices>
auto gather(const tensor<Shape, T, Device>& x, const Indices& indices, std::integral auto... position) {
  using namespace detail;
  static_assert(sizeof(
      index_mistake<rules::gather, tensor<Shape, T, Device>, Indices, axis_operand<Axis, decltype(position)...>>));
  using Where = common_device<Device, typename Indices::device_type>;
  const auto inferred = infer<rules::gather>("gather", shape_of(x), shape_of(indices), choose_axis<Axis>(position...));
  array result = allocate(x.dtype(), x.device(), inferred.sizes);
  copy_indexed<false, T, typename Indices::value_type, Where>(
      "gather", result, array_of(x), inferred.axis, strides_around(array_of(x), inferred.axis, 1), array_of(indices));
  return wrap<tensor<typename decltype(inferred)::type, T, Where>>(std::move(result));
}

/// The inverse of `gather`: `x` with result[i, indices[i, j]] = values[i, j]. `values` is a scalar, or broadcasts to
/// the shape of `indices`. Of two writes to one place, the later wins on the host's devices.
/// \throws out_of_range if an index is outside the axis.
template <class Axis = detail::no_axis, class Shape, class T, class Device, any_tensor Indices, class Values>
  requires any_tensor<Values> || detail::scalar<Values>
auto scatter(tensor<Shape, T, Device> x, const Indices& indices, const Values& values, std::integral auto... position) {
  using namespace detail;
  static_assert(sizeof(
      index_mistake<rules::gather, tensor<Shape, T, Device>, Indices, axis_operand<Axis, decltype(position)...>>));
  using Where = common_device<Device, typename Indices::device_type>;
  const int along =
      infer<rules::gather>("scatter", shape_of(x), shape_of(indices), choose_axis<Axis>(position...)).axis;
  const array source = scattered_values<T, Where>("scatter", array_of(x), indices, values);
  array result = writable(std::move(x));
  copy_indexed<true, T, typename Indices::value_type, Where>("scatter", source, result, along,
                                                             strides_around(result, along, 1), array_of(indices));
  return wrap<tensor<Shape, T, Where>>(std::move(result));
}

/// Whole slices by index, as in an embedding table: the axis gives way to the dimensions of `indices`.
/// \throws out_of_range if an index is outside the axis.
template <class Axis = detail::no_axis, class Shape, class T, class Device, any_tensor Indices>
auto index_select(const tensor<Shape, T, Device>& x, const Indices& indices, std::integral auto... position) {
  using namespace detail;
  static_assert(sizeof(index_mistake<rules::index_select, tensor<Shape, T, Device>, Indices,
                                     axis_operand<Axis, decltype(position)...>>));
  using Where = common_device<Device, typename Indices::device_type>;
  const auto inferred =
      infer<rules::index_select>("index_select", shape_of(x), shape_of(indices), choose_axis<Axis>(position...));
  array result = allocate(x.dtype(), x.device(), inferred.sizes);
  array spread = array_of(indices);
  for (int later = inferred.axis + 1; later < x.rank(); ++later) spread = with_axis(spread, spread.rank());
  copy_indexed<false, T, typename Indices::value_type, Where>(
      "index_select", result, array_of(x), inferred.axis, strides_around(array_of(x), inferred.axis, indices.rank()),
      spread);
  return wrap<tensor<typename decltype(inferred)::type, T, Where>>(std::move(result));
}

/// The same by indices on the host, such as the parents that a step's `reorder` is given.
template <class Axis, class Shape, class T, known_device Device>
auto index_select(const tensor<Shape, T, Device>& x, std::span<const index_t> indices) {
  return index_select<Axis>(x, from_values<tensor<shape<dim<>>, index_t, Device>>({indices.size()}, indices));
}

}  // namespace gradus
