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

/// Applies an activation to each element.
template <class Shape, class Device>
tensor<Shape, float, Device> activate(activation function, const tensor<Shape, float, Device>& x) {
  return detail::wrap<tensor<Shape, float, Device>>(detail::activate<Device>(function, detail::array_of(x), nullptr));
}

/// The last axis has two halves, of which the first is activated and multiplies the second.
template <class Shape, class Device>
auto activate_gated(activation function, const tensor<Shape, float, Device>& x) {
  using namespace detail;
  const index_t half = size_of<nth<-1>>(x) / 2;
  const auto gate = slice<nth<-1>>(x, {0, half});
  const auto factor = slice<nth<-1>>(x, {half});
  require_sizes("activate_gated: the second half", factor.sizes(), gate.sizes());
  return wrap<std::remove_const_t<decltype(gate)>>(
      detail::activate<Device>(function, array_of(gate), &array_of(factor)));
}

/// The two-layer network of a transformer block. `Up` is what its first layer gives, and `Hidden` what its second
/// takes.
template <known_device Device = cpu, class Embed = dim<axis::embed>, class Hidden = dim<axis::hidden>,
          class Up = Hidden>
struct feed_forward {
  static_assert(sizeof(detail::unless < Up::size == dynamic || Hidden::size == dynamic || Up::size == Hidden::size ||
                           Up::size == 2 * Hidden::size,
                       inner_sizes_differ < Up, Hidden >>));

  linear<Embed, Up, Device> up;        ///< To the inner features.
  linear<Hidden, Embed, Device> down;  ///< Back from them.
  activation function;                 ///< The activation between the two.

  /// As in `activate_gated`. Known sizes tell it.
  bool gated = Hidden::size > 0 && Up::size == 2 * Hidden::size;

  /// Applies the three in turn.
  token_features<Device, Embed> operator()(const token_features<Device, Embed>& x) const {
    const token_features<Device, dim<typename Up::name>> inner = up(x);
    return down(gated ? activate_gated(function, inner) : activate(function, inner));
  }
};

}  // namespace gradus
