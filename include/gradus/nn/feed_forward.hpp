#pragma once

#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/nn/features.hpp>
#include <gradus/nn/linear.hpp>

namespace gradus {
namespace detail {

template <class Device>
array activate(activation function, const array& x, const array* factor) {
  const index_t length = x.rank() > 0 ? x.sizes.back() : 1;
  const float_rows rows = rows_of<Device>(x, length);
  const float_rows factors = factor != nullptr ? rows_of<Device>(*factor, length) : float_rows{};
  array result = allocate(dtype::f32, x.device, x.sizes);
  launch<Device>(x.device,
                 activation_kernel{rows.count(), length, rows.view(), factors.view(), result.as<float>(), function});
  return result;
}

}  // namespace detail

template <class Shape, class Device>
tensor<Shape, float, Device> activate(activation function, const tensor<Shape, float, Device>& x) {
  return detail::wrap<tensor<Shape, float, Device>>(detail::activate<Device>(function, detail::array_of(x), nullptr));
}

/// The two-layer network of a transformer block.
template <known_device Device = cpu>
struct feed_forward {
  linear<dim<axis::embed>, dim<axis::hidden>, Device> up;
  linear<dim<axis::hidden>, dim<axis::embed>, Device> down;
  activation function;
  bool gated = false;  ///< Whether `up` has two halves, of which the first is activated and multiplies the second.

  token_features<Device> operator()(const token_features<Device>& x) const {
    const auto inner = up(x);
    if (!gated) return down(activate(function, inner));
    const index_t half = inner.sizes()[1] / 2;
    const detail::array factor = detail::narrowed(detail::array_of(inner), 1, half, half);
    return down(detail::wrap<token_features<Device, dim<axis::hidden>>>(
        detail::activate<Device>(function, detail::narrowed(detail::array_of(inner), 1, 0, half), &factor)));
  }
};

}  // namespace gradus
