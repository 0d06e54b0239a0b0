#pragma once

// Layers that carry state of a fixed size from token to token. Each keeps it in a recurrent slot of a `kv_cache`, and
// is called once for a batch that has just grown that cache.

#include <optional>

#include <gradus/kernels/cpu/recurrent.hpp>
#include <gradus/nn/packed_batch.hpp>

namespace gradus {

/// Each feature's weighted sum over a token and the `width - 1` before it.
template <class Features, known_device Device = cpu>
class causal_convolution {
 public:
  /// `weights` is [features, width], the oldest token first. The layer adds its state to `layout`.
  causal_convolution(state_layout& layout, const tensor<shape<Features, dim<>>, float, Device>& weights,
                     const std::optional<tensor<shape<Features>, float, Device>>& bias = {})
      : weights_(contiguous(transpose<nth<0>, nth<1>>(weights))), slot_(layout.add_recurrent(state_size())) {
    if (!bias) return;
    detail::infer<detail::rules::matmul>("causal_convolution: bias", detail::shape_of(weights_),
                                         detail::shape_of(*bias));
    bias_ = contiguous(*bias);
  }

  /// Convolves the new tokens, and keeps each row's last ones in the cache.
  token_features<Device, Features> operator()(const token_features<Device, Features>& x, kv_cache<Device>& cache,
                                              const packed_batch<Device>& batch) const {
    using namespace detail;
    const index_t channels = weights_.sizes()[1];
    require_sizes("causal_convolution", x.sizes(), {batch.size(), channels});
    const float_rows rows = rows_of<Device>(array_of(x), channels);
    auto [result, out] = uninitialised<token_features<Device, Features>>(x.sizes());
    launch<Device>(convolution_kernel{recurrent_of("causal_convolution", cache, slot_, state_size(), batch), channels,
                                      weights_.sizes()[0], rows.view(), device_data(weights_),
                                      bias_ ? device_data(*bias_) : nullptr, out});
    return result;
  }

 private:
  [[nodiscard]] index_t state_size() const { return (weights_.sizes()[0] - 1) * weights_.sizes()[1]; }

  tensor<shape<dim<>, Features>, float, Device> weights_;
  std::optional<tensor<shape<Features>, float, Device>> bias_;
  index_t slot_;
};

/// The gated delta rule. Each head has a matrix S [key feature, value feature], which starts at zero. For each token,
/// S becomes decay * S, then S + key ⊗ rate * (value - Sᵀ key), and the result is Sᵀ query. Neighbouring heads share
/// their queries and keys, if those have fewer.
template <known_device Device = cpu>
class gated_delta_rule {
 public:
  /// What a call takes for each token.
  struct inputs {
    head_features<Device> queries;                   ///< What is looked up in S.
    head_features<Device> keys;                      ///< Where the token writes.
    head_features<Device> values;                    ///< What it writes.
    token_features<Device, dim<axis::head>> decays;  ///< The factor on each head's S.
    token_features<Device, dim<axis::head>> rates;   ///< How strongly each head writes.
  };

  /// The layer adds its state to `layout`.
  gated_delta_rule(state_layout& layout, index_t heads, index_t key_size, index_t value_size)
      : heads_(heads), key_size_(key_size), value_size_(value_size), slot_(layout.add_recurrent(state_size())) {}

  /// Gives each token's result, and leaves each row's S in the cache.
  /// \throws shape_mismatch if the keys' heads do not divide the layer's, or an input has other sizes than the layer.
  head_features<Device> operator()(const inputs& x, kv_cache<Device>& cache, const packed_batch<Device>& batch) const {
    using namespace detail;
    const index_t key_heads = x.keys.sizes()[1];
    if (key_heads == 0 || heads_ % key_heads != 0)
      fail(failure_code::shape_mismatch, "gated_delta_rule: ", heads_, " heads cannot share ", key_heads, " keys");
    const auto rows = [&](const auto& operand, const extents& sizes) {
      require_sizes("gated_delta_rule", operand.sizes(), sizes);
      return rows_of<Device>(array_of(operand), sizes.rank() == 3 ? sizes[1] * sizes[2] : sizes[1]);
    };
    const float_rows queries = rows(x.queries, {batch.size(), key_heads, key_size_});
    const float_rows keys = rows(x.keys, {batch.size(), key_heads, key_size_});
    const float_rows values = rows(x.values, {batch.size(), heads_, value_size_});
    const float_rows decays = rows(x.decays, {batch.size(), heads_});
    const float_rows rates = rows(x.rates, {batch.size(), heads_});
    auto [result, out] = uninitialised<head_features<Device>>(x.values.sizes());
    launch<Device>(delta_rule_kernel{recurrent_of("gated_delta_rule", cache, slot_, state_size(), batch), key_heads,
                                     key_size_, heads_, value_size_, queries.view(), keys.view(), values.view(),
                                     decays.view(), rates.view(), out});
    return result;
  }

 private:
  [[nodiscard]] index_t state_size() const { return heads_ * key_size_ * value_size_; }

  index_t heads_, key_size_, value_size_;
  index_t slot_;
};

}  // namespace gradus
