#pragma once

#include <optional>
#include <utility>

#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/nn/features.hpp>

namespace gradus {

/// Normalises the last axis, whose dimension is `Features`.
template <class Features, known_device Device = cpu>
class normalization {
 public:
  using parameter = tensor<shape<Features>, float, Device>;  ///< A weight or a bias for each feature.

  /// Layer norm: to a mean of 0 and a variance of 1.
  static normalization layer(const parameter& weight, const parameter& bias, float epsilon) {
    detail::infer<detail::rules::same>("layer norm", detail::shape_of(weight), detail::shape_of(bias));
    return {weight, contiguous(bias), epsilon};
  }

  /// RMS norm: to a root mean square of 1.
  static normalization rms(const parameter& weight, float epsilon) { return {weight, std::nullopt, epsilon}; }

  /// Normalises along the last axis.
  template <any_tensor X>
  auto operator()(const X& x) const {
    using namespace detail;
    infer<rules::matmul>("normalization", shape_of(x), shape_of(weight_));
    const index_t length = weight_.element_count();
    const float_rows rows = rows_of<Device>(floats_on<Device>("normalization", x), length);
    auto [result, out] = uninitialised<tensor<typename X::shape_type, float, Device>>(x.sizes());
    launch<Device>(norm_kernel{rows.count(), length, rows.view(), device_data(weight_),
                               bias_ ? device_data(*bias_) : nullptr, out, epsilon_, bias_.has_value()});
    return result;
  }

 private:
  normalization(const parameter& weight, std::optional<parameter> bias, float epsilon)
      : weight_(contiguous(weight)), bias_(std::move(bias)), epsilon_(epsilon) {}

  parameter weight_;
  std::optional<parameter> bias_;
  float epsilon_;
};

}  // namespace gradus
