#pragma once

#include <utility>

#include <gradus/models/model_config.hpp>
#include <gradus/models/running/forward_pass.hpp>
#include <gradus/nn/feed_forward.hpp>
#include <gradus/nn/multi_head.hpp>
#include <gradus/nn/norm.hpp>

namespace gradus {

/// An embedding table, which is also an output head.
template <class Device>
using token_table = linear<dim<axis::embed>, dim<axis::vocab>, Device>;

/// A norm over the embedding's features.
template <class Device>
using embed_norm = normalization<dim<axis::embed>, Device>;

/// A model's layers, with their weights. It sees packed tokens, and knows nothing of batching, prefixes or strategies.
/// Several threads may call it at once.
template <known_device Device = cpu>
class model_network {
 public:
  /// From the model's sizes.
  explicit model_network(model_config sizes) : config(std::move(sizes)) {}
  model_network(const model_network&) = delete;
  model_network(model_network&&) noexcept = default;
  model_network& operator=(const model_network&) = delete;
  model_network& operator=(model_network&&) = delete;
  virtual ~model_network() = default;

  /// From `pass.ids` to the last layer's features.
  [[nodiscard]] virtual token_features<Device> decode(const forward_pass<Device>& pass) const = 0;

  /// The norm between the last layer and `unembed`.
  [[nodiscard]] virtual token_features<Device> final_norm(const token_features<Device>& x) const = 0;

  /// The projection to the vocabulary.
  [[nodiscard]] virtual token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const = 0;

  /// Fills `pass.encoded` for whole rows. `pass.cache` has one layer of `encoder_layout()`, as room for the encoder's
  /// own attention.
  virtual void encode(const forward_pass<Device>& /*pass*/) const {}

  /// The sizes of the encoder's own keys and values. By default they are the decoder's.
  [[nodiscard]] virtual cache_layout encoder_layout() const { return {1, config.kv_heads, config.head_size}; }

  model_config config;  ///< The model's sizes.
  state_layout layout;  ///< If no layer adds to it, layer i has slot i, with the heads of `config`.
};

}  // namespace gradus
