#pragma once

#include <optional>

#include <gradus/models/running/network.hpp>
#include <gradus/models/running/rotary_embedding.hpp>

namespace gradus {

/// A norm over the features of each head.
template <class Device>
using head_norm = normalization<dim<axis::head_dim>, Device>;

/// A decoder's attention, with its slot in the cache. A family that differs in one place calls its three parts itself.
template <known_device Device = cpu>
struct decoder_attention {
  using projections = typename self_attention<Device>::projections;  ///< Queries, keys and values.

  self_attention<Device> layer;                    ///< The linear layers before and after attention.
  index_t slot = 0;                                ///< Its place in the cache.
  std::optional<head_norm<Device>> query_norm{},   ///< Normalises each query head, if it is set.
      key_norm{};                                  ///< Normalises each key head, if it is set.
  std::optional<rotary_embedding<Device>> rope{};  ///< Turns queries and keys by position, if it is set.
  attention_options<Device> options{};             ///< For `gradus::attend`.

  /// The first part: the queries, keys and values of `x`.
  [[nodiscard]] projections project(const token_features<Device>& x, const forward_pass<Device>& pass) const {
    return layer.project(x, pass.cache.layout(slot));
  }

  /// The second part: normalises and turns the queries and keys, keeps the keys and values, and attends.
  [[nodiscard]] head_features<Device> attend(const projections& x, const forward_pass<Device>& pass) const {
    const auto prepared = [&](const head_features<Device>& each, const std::optional<head_norm<Device>>& norm) {
      const head_features<Device> normal = norm ? (*norm)(each) : each;
      return rope ? (*rope)(normal, pass) : normal;
    };
    remember(pass.cache, slot, pass.batch, prepared(x.keys, key_norm), x.values);
    return gradus::attend(pass.cache, slot, pass.batch, prepared(x.queries, query_norm), options);
  }

  /// The third part: merges the heads, and projects them back.
  [[nodiscard]] token_features<Device> output(const head_features<Device>& x) const {
    return layer.out(merge_heads(x));
  }

  /// All three parts.
  token_features<Device> operator()(const token_features<Device>& x, const forward_pass<Device>& pass) const {
    return output(attend(project(x, pass), pass));
  }
};

}  // namespace gradus
