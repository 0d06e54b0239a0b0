#pragma once

#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/nn/features.hpp>
#include <gradus/tensor/pointwise.hpp>

namespace gradus {

/// Rotary position embedding for one batch. Feature i of a head is paired with feature i + half, as in transformers.
template <known_device Device = cpu>
class rotation {
 public:
  /// One frequency for each pair of features.
  using frequency_tensor = tensor<shape<dim<axis::head_dim>>, float, Device>;
  using token_frequencies = token_features<Device, dim<axis::head_dim>>;  ///< The same, for each token apart.

  /// One frequency for each pair, in radians a position. `magnitude` scales the turned features, as YaRN asks.
  rotation(const token_indices<Device>& positions, const frequency_tensor& frequencies, float magnitude = 1)
      : rotation(positions, token_frequencies(unsqueeze<nth<0>, axis::token>(frequencies)), magnitude) {}

  /// The same, with frequencies for each token.
  rotation(const token_indices<Device>& positions, const token_frequencies& frequencies, float magnitude = 1) {
    const auto angles = unsqueeze<nth<1>>(cast<float>(positions)) * frequencies;
    cosines_ = cos(angles) * magnitude;
    sines_ = sin(angles) * magnitude;
  }

  /// Features past twice the number of frequencies stay as they are.
  template <index_t Heads, index_t HeadSize>
  head_features<Device, Heads, HeadSize> operator()(const head_features<Device, Heads, HeadSize>& x) const {
    return detail::wrap<head_features<Device, Heads, HeadSize>>(detail::array_of((*this)(head_features<Device>(x))));
  }

  /// Turns queries or keys.
  /// \throws shape_mismatch if they are not one for each position, or a head has too few features.
  head_features<Device> operator()(const head_features<Device>& x) const {
    using namespace detail;
    const extents& sizes = x.sizes();
    const index_t half = sines_.sizes()[1];
    if (sizes[0] != sines_.sizes()[0] || sizes[2] < 2 * half) {
      fail(failure_code::shape_mismatch, "rotation: angles ", sines_.sizes(), " do not suit shape ", sizes);
    }
    const float_rows rows = rows_of<Device>(array_of(x), sizes[1] * sizes[2]);
    auto [result, out] = uninitialised<head_features<Device>>(sizes);
    launch<Device>(rotate_kernel{sizes[0], sizes[1], sizes[2], half, rows.view(), device_data(cosines_),
                                 device_data(sines_), out});
    return result;
  }

 private:
  token_features<Device, dim<axis::head_dim>> cosines_;
  token_features<Device, dim<axis::head_dim>> sines_;
};

}  // namespace gradus
