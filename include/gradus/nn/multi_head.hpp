#pragma once

// Attention with its projections.

#include <gradus/nn/attention.hpp>
#include <gradus/nn/linear.hpp>

namespace gradus {

/// The sizes that the type of an attention layer knows.
template <index_t Embed = dynamic, index_t Heads = dynamic, index_t KvHeads = Heads, index_t HeadSize = dynamic>
struct attention_sizes {
  static_assert(sizeof(detail::grouping_mistake<Heads, KvHeads>));

  static constexpr index_t heads = Heads;         ///< The number of query heads.
  static constexpr index_t kv_heads = KvHeads;    ///< The number of heads of keys, and of values.
  static constexpr index_t head_size = HeadSize;  ///< The features of one head.

  using embed = dim<axis::embed, Embed>;                                      ///< The layer's input and output.
  using queries = dim<axis::hidden, detail::known_product(Heads, HeadSize)>;  ///< All query heads, side by side.

  /// All keys, and then all values.
  using keys_and_values = dim<axis::hidden, detail::known_product(2, detail::known_product(KvHeads, HeadSize))>;

  /// The queries, and then the keys and values.
  using all = dim<axis::hidden,
                  queries::size == dynamic || KvHeads == dynamic ? dynamic : queries::size + keys_and_values::size>;
};

namespace detail {

/// Some of the heads of `all`, under a type that is checked now and was not known to the slice.
template <class Heads, class All>
Heads heads_in(const All& all, interval range) {
  auto part = slice<axis::head>(all, range);
  if constexpr (size_at<Heads, 1> == dynamic && size_at<Heads, 2> == dynamic) {
    return part;
  } else {
    return wrap_checked<Heads>("attention: the cache's heads", array_of(part));
  }
}

template <class Sizes, class Device, class Cache>
using cache_mistake = learning_mistake<head_features<Device, Sizes::kv_heads, Sizes::head_size>, cached_heads<Cache>>;

}  // namespace detail

/// Attention of a row's tokens to that row, with the linear layers before and after it.
template <known_device Device = cpu, class Sizes = attention_sizes<>>
struct self_attention {
  using features = token_features<Device, typename Sizes::embed>;  ///< Its input and output.

  /// What `project` gives.
  struct projections {
    head_features<Device, Sizes::heads, Sizes::head_size> queries;    ///< Of each token.
    head_features<Device, Sizes::kv_heads, Sizes::head_size> keys;    ///< Of each token.
    head_features<Device, Sizes::kv_heads, Sizes::head_size> values;  ///< Of each token.
  };

  linear<typename Sizes::embed, typename Sizes::all, Device> in;       ///< The queries, then the keys, then the values.
  linear<typename Sizes::queries, typename Sizes::embed, Device> out;  ///< From the heads back to the embedding.

  /// The first half of a call, for a model that turns or normalises its queries and keys.
  [[nodiscard]] projections project(const features& x, const cache_layout& layout) const {
    using detail::heads_in;
    const head_features<Device> all = split_heads(in(x), layout.head_size);
    return {heads_in<decltype(projections::queries)>(all, {0, -2 * layout.kv_heads}),
            heads_in<decltype(projections::keys)>(all, {-2 * layout.kv_heads, -layout.kv_heads}),
            heads_in<decltype(projections::keys)>(all, {-layout.kv_heads})};
  }

  /// The second half: keeps the keys and values in `layer` of the cache, attends, and projects back.
  template <cache_on<Device> Cache>
  features operator()(const projections& heads, Cache& cache, index_t layer, const packed_batch<Device>& batch,
                      const attention_options<Device>& options = {}) const {
    static_assert(sizeof(detail::cache_mistake<Sizes, Device, Cache>));
    kv_cache<Device>& any = cache;
    remember(any, layer, batch, heads.keys, heads.values);
    return out(merge_heads(attend(any, layer, batch, heads.queries, options)));
  }

  /// Both halves.
  template <cache_on<Device> Cache>
  features operator()(const features& x, Cache& cache, index_t layer, const packed_batch<Device>& batch,
                      const attention_options<Device>& options = {}) const {
    static_assert(sizeof(detail::cache_mistake<Sizes, Device, Cache>));
    kv_cache<Device>& any = cache;
    return (*this)(project(x, any.layout(layer)), any, layer, batch, options);
  }
};

/// A decoder's attention to an encoder's output, whose keys and values are computed once.
template <known_device Device = cpu, class Sizes = attention_sizes<>>
struct cross_attention {
  using features = token_features<Device, typename Sizes::embed>;  ///< Its input and output.

  linear<typename Sizes::embed, typename Sizes::queries, Device> queries;  ///< For the decoder's features.
  linear<typename Sizes::embed, typename Sizes::keys_and_values, Device> keys_and_values;  ///< For the encoder's.
  linear<typename Sizes::queries, typename Sizes::embed, Device> out;                      ///< Back to the embedding.

  /// Puts the keys and values of an encoder's output into `layer` of the cache.
  template <cache_on<Device> Cache>
  void read(const features& encoded, Cache& cache, index_t layer, const packed_batch<Device>& source) const {
    static_assert(sizeof(detail::cache_mistake<Sizes, Device, Cache>));
    const cache_layout layout = cache.layout(layer);
    const head_features<Device> both = split_heads(keys_and_values(encoded), layout.head_size);
    remember(cache, layer, source, slice<axis::head>(both, {0, layout.kv_heads}),
             slice<axis::head>(both, {layout.kv_heads}));
  }

  /// Attends to what `read` has put there. `scale` is as in `attention_options`.
  template <cache_on<Device> Cache>
  features operator()(const features& x, const Cache& cache, index_t layer, const packed_batch<Device>& batch,
                      std::optional<float> scale = {}) const {
    static_assert(sizeof(detail::cache_mistake<Sizes, Device, Cache>));
    const head_features<Device> asked = split_heads(queries(x), cache.layout(layer).head_size);
    return out(merge_heads(attend(cache, layer, batch, asked, {.scale = scale, .causal = false})));
  }
};

}  // namespace gradus
