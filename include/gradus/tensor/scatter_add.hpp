#pragma once

#include <concepts>
#include <utility>

#include <gradus/kernels/portable/tensor/scatter_add.hpp>
#include <gradus/tensor/indexing.hpp>

namespace gradus {
namespace detail {

template <class T, class Index, class Device>
void add_indexed(const array& target, const array& values, const array& indices, int axis) {
  require_same("scatter_add", target.device, indices.device);
  const strided_walk<3> lines =
      walk_over(without_axis(target, axis), without_axis(values, axis).strides, without_axis(indices, axis).strides);
  with_element<T, elements::numbers>("scatter_add", target.type, [&]<class U>() {
    with_element<Index, elements::indices>("scatter_add", indices.type, [&]<class I>() {
      launch<Device>(target.device,
                     scatter_add_kernel<U, I>{lines,
                                              {target.strides[axis], values.strides[axis], indices.strides[axis]},
                                              indices.sizes[axis],
                                              target.sizes[axis],
                                              target.as<U>(),
                                              values.as<U>(),
                                              indices.as<I>(),
                                              fault_of(target.device)});
    });
  });
}

}  // namespace detail

/// As `scatter`, but result[i, indices[i, j]] += values[i, j]. Sums are taken in the order of j, on every device.
/// \throws out_of_range if an index is outside the axis.
template <class Axis = detail::no_axis, class Shape, class T, class Device, any_tensor Indices, class Values>
  requires any_tensor<Values> || detail::scalar<Values>
auto scatter_add(tensor<Shape, T, Device> x, const Indices& indices, const Values& values,
                 std::integral auto... position) {
  using namespace detail;
  static_assert(
      sizeof(first_mistake<
             index_mistake<rules::gather, tensor<Shape, T, Device>, Indices, axis_operand<Axis, decltype(position)...>>,
             kind_mistake<T, elements::numbers>>));
  using Where = common_device<Device, typename Indices::device_type>;
  const int along =
      infer<rules::gather>("scatter_add", shape_of(x), shape_of(indices), choose_axis<Axis>(position...)).axis;
  const array terms = scattered_values<T, Where>("scatter_add", array_of(x), indices, values);
  array result = writable(std::move(x));
  add_indexed<T, typename Indices::value_type, Where>(result, terms, array_of(indices), along);
  return wrap<tensor<Shape, T, Where>>(std::move(result));
}

}  // namespace gradus
