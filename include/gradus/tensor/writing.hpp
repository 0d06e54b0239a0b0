#pragma once

#include <concepts>
#include <utility>

#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

/// The array of `x` if nobody else can see it, or else a copy.
template <class Shape, class T, class Device>
array writable(tensor<Shape, T, Device>&& x) {
  array data = std::move(core_of(x));
  return data.memory.exclusive() && data.contiguous() ? std::move(data) : copy_of<T, Device>(data);
}

}  // namespace detail

/// `x` with whatever `write` writes through the contiguous `tensor_ref` that it is lent, and must not keep.
/// No other tensor changes: the elements are copied first, unless `x` is moved in and is their only owner.
template <class Shape, class T, class Device, std::invocable<tensor_ref<Shape, T, Device>> Write>
[[nodiscard]] tensor<Shape, T, Device> update(tensor<Shape, T, Device> x, Write&& write) {
  detail::array data = detail::writable(std::move(x));
  std::forward<Write>(write)(detail::wrap<tensor_ref<Shape, T, Device>>(data));
  return detail::wrap<tensor<Shape, T, Device>>(std::move(data));
}

/// Writes `source`, broadcast to the shape of `target`.
template <class Shape, class T, class Device, class SourceShape, class U, class SourceDevice>
void assign(tensor_ref<Shape, T, Device> target, const tensor<SourceShape, U, SourceDevice>& source) {
  static_assert(
      sizeof(detail::pair_mistake<detail::rules::expand, tensor<SourceShape, U, SourceDevice>, decltype(target)>));
  detail::infer<detail::rules::expand>("assign", detail::shape_of(source), detail::shape_of(target));
  detail::require_same("assign", target.dtype(), source.dtype());
  detail::require_same("assign", target.device(), source.device());
  detail::copy_into<detail::common_dtype<T, U>, detail::common_device<Device, SourceDevice>>(detail::array_of(target),
                                                                                             detail::array_of(source));
}

/// Writes `value` to every element.
template <class Shape, class T, class Device, detail::scalar Scalar>
void assign(tensor_ref<Shape, T, Device> target, Scalar value) {
  static_assert(sizeof(detail::scalar_mistake<Scalar, T>));
  detail::fill_with<T, Device>("assign", detail::array_of(target), value);
}

}  // namespace gradus
