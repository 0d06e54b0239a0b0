#pragma once

#include <optional>
#include <span>
#include <utility>

#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/kernels/cpu/linear.hpp>
#include <gradus/kernels/gpu/tasks.hpp>
#include <gradus/kernels/weights/packing.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/nn/features.hpp>

namespace gradus {
namespace detail {

template <class Device>
array project(const array& x, const packed_weights& weights, const float* bias, const extents& result_sizes) {
  const array rows = made_contiguous<float, Device>(x);
  array result = allocate(dtype::f32, Device::id, result_sizes);
  if (result.count() == 0) return result;
  if constexpr (is_gpu<Device>) {
    plan_on_gpu(Device::id,
                gpu_projection{rows.as<float>(), result.count() / weights.outputs, weights, bias, result.as<float>()});
  } else {
    if (weights.seen) weights.seen->add(rows.as<float>(), result.count() / weights.outputs);
    with_block_type(weights.format, [&]<class Block>() {
      launch<Device>(linear_kernel<Block>{rows.as<float>(), weights.as<Block>(), bias, result.as<float>(),
                                          result.count() / weights.outputs, weights.activations, weights.refines});
    });
  }
  return result;
}

}  // namespace detail

/// x * weightsᵀ + bias along the last axis, from dimension `In` to dimension `Out`. Copies share the weights.
template <class In, class Out, known_device Device = cpu>
class linear {
 public:
  using weight_tensor = tensor<shape<Out, In>, any_dtype, cpu>;  ///< The matrix, as checkpoints store it.
  using bias_tensor = tensor<shape<Out>, float, Device>;         ///< The bias.

  /// Copies the weights to the device, in a format.
  explicit linear(const weight_tensor& weights, std::optional<bias_tensor> bias = {},
                  weight_format format = weight_format::stored, activation_format activations = activation_format::f32)
      : linear(detail::weights_on(Device::id, detail::array_of(weights), format, activations), std::move(bias)) {}

  /// Applies the layer along the last axis.
  template <any_tensor X>
  auto operator()(const X& x) const {
    using namespace detail;
    const auto result =
        infer<rules::matmul>("linear", shape_of(x), sized<shape<In, Out>>{{weights_.inputs, weights_.outputs}});
    return wrap<tensor<typename decltype(result)::type, float, Device>>(
        project<Device>(floats_on<Device>("linear", x), weights_, bias_ ? device_data(*bias_) : nullptr, result.sizes));
  }

  /// The weights of the given outputs. This makes a layer an embedding table too, so a tied head is held once.
  [[nodiscard]] token_features<Device, In> lookup(const token_indices<Device>& outputs) const {
    using namespace detail;
    const auto ids = contiguous(outputs);
    const auto result = uninitialised<token_features<Device, In>>({ids.element_count(), weights_.inputs});
    if constexpr (is_gpu<Device>) {
      plan_on_gpu(Device::id, gpu_lookup{weights_, device_data(ids), ids.element_count(), result.second});
    } else {
      with_block_type(weights_.format, [&]<class Block>() {
        launch<Device>(lookup_kernel<Block>{weights_.as<Block>(), device_data(ids), ids.element_count(), result.second,
                                            fault_of(Device::id)});
      });
    }
    return result.first;
  }

 private:
  friend detail::access;

  linear(detail::packed_weights weights, std::optional<bias_tensor> bias) : weights_(std::move(weights)) {
    if (!bias) return;
    detail::checked_sizes("linear: bias", detail::with_sizes(detail::dimensions::unranked(), {weights_.outputs}),
                          bias->sizes());
    bias_ = contiguous(*bias);
  }

  detail::packed_weights weights_;
  std::optional<bias_tensor> bias_;
};

}  // namespace gradus
