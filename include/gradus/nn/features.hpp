#pragma once

// Layers work on the last axis of float tensors, and treat every other axis as a batch.

#include <string_view>

#include <gradus/kernels/portable/layers/layers.hpp>
#include <gradus/nn/diagnostics.hpp>
#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/views.hpp>

namespace gradus {

/// One vector for each token of a packed batch.
template <class Device, class Features = dim<axis::embed>>
using token_features = tensor<shape<dim<axis::token>, Features>, float, Device>;

/// The same, split into attention heads.
template <class Device, index_t Heads = dynamic, index_t HeadSize = dynamic>
using head_features =
    tensor<shape<dim<axis::token>, dim<axis::head, Heads>, dim<axis::head_dim, HeadSize>>, float, Device>;

/// One integer for each packed token: its id, its row or its position.
template <class Device>
using token_indices = tensor<shape<dim<axis::token>>, std::int32_t, Device>;

namespace detail {

/// The array of a layer's operand, once it is known to hold floats on the layer's device.
template <class Device, class X>
const array& floats_on(std::string_view operation, const X& x) {
  static_assert(sizeof(learning_mistake<tensor<any_shape, float, Device>, X>));
  require_same(operation, dtype::f32, x.dtype());
  if constexpr (known_device<Device>) require_same(operation, Device::id, x.device());
  return array_of(x);
}

inline void require_sizes(std::string_view operation, const extents& actual, const extents& expected) {
  if (actual != expected)
    fail(failure_code::shape_mismatch, operation, ": expected shape ", expected, ", but it is ", actual);
}

/// A float array as a matrix with rows of `length`, each contiguous. A slice of wider rows needs no copy.
struct float_rows {
  array data;

  [[nodiscard]] index_t count() const { return data.sizes[0]; }
  [[nodiscard]] strided_rows view() const { return {data.as<float>(), data.strides[0]}; }
};

template <class Device>
float_rows rows_of(const array& x, index_t length) {
  array matrix = reshaped<float, Device>(x, {length == 0 ? 0 : x.count() / length, length});
  if (matrix.strides[1] != 1) matrix = copy_of<float, Device>(matrix);
  return {std::move(matrix)};
}

}  // namespace detail

/// [token, features] to [token, head, head_dim].
template <class Features, class Device>
head_features<Device> split_heads(const token_features<Device, Features>& x, index_t head_size) {
  return reshape<typename head_features<Device>::shape_type>(
      x, {x.sizes()[0], head_size > 0 ? x.sizes()[1] / head_size : dynamic, head_size});
}

/// From [token, head, head_dim] to [token, hidden].
template <class Device, index_t Heads, index_t HeadSize>
auto merge_heads(const head_features<Device, Heads, HeadSize>& x) {
  using merged = shape<dim<axis::token>, dim<axis::hidden, detail::known_product(Heads, HeadSize)>>;
  return reshape<merged>(x, {x.sizes()[0], x.sizes()[1] * x.sizes()[2]});
}

}  // namespace gradus
