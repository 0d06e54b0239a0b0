#pragma once

#include <cmath>
#include <optional>
#include <type_traits>
#include <vector>

#include <gradus/kernels/cpu/attention.hpp>
#include <gradus/nn/diagnostics.hpp>
#include <gradus/nn/features.hpp>
#include <gradus/nn/kv_cache.hpp>
#include <gradus/nn/packed_batch.hpp>

namespace gradus {

/// How queries attend to keys.
template <known_device Device = cpu>
struct attention_options {
  std::optional<float> scale{};  ///< Of the scores. By default, one over the root of the head size.
  bool causal = true;            ///< Otherwise a query sees its whole row of the cache.
  index_t window = 0;  ///< How many positions a causal query sees, its own included. 0 means all that the cache keeps.

  /// Added to the scores. With 2r + 1 columns, column r + d is for a key d positions after the query, and the outer
  /// columns serve all greater distances.
  std::optional<tensor<shape<dim<axis::head>, dim<>>, float, Device>> relative_bias{};

  float soft_cap = 0;  ///< If not 0, a scaled score s becomes soft_cap * tanh(s / soft_cap).

  /// For each query head, a score that joins the softmax and has no value.
  std::optional<tensor<shape<dim<axis::head>>, float, Device>> sinks{};
};

namespace detail {

/// The heads that a type of cache is known to hold.
template <class Device>
head_features<Device> heads_held_by(const kv_cache<Device>* cache);
template <index_t KvHeads, index_t HeadSize, class Device>
head_features<Device, KvHeads, HeadSize> heads_held_by(const sized_cache<KvHeads, HeadSize, Device>* cache);

template <class Cache>
using cached_heads = decltype(heads_held_by(std::declval<const Cache*>()));

template <class Heads, int Axis>
inline constexpr index_t size_at = declared_shape<typename Heads::shape_type>.or_rank(3)[Axis].size;

template <class Queries, class Cached>
using queries_mistake =
    first_mistake<learning_mistake<head_features<typename Cached::device_type, dynamic, size_at<Cached, 2>>, Queries>,
                  grouping_mistake<size_at<Queries, 1>, size_at<Cached, 1>>>;

template <class Device>
float_rows heads_of(const char* operation, const array& x, const packed_batch<Device>& batch, const cache_rows& cache,
                    index_t heads, index_t head_size) {
  require_one_per_row(operation, batch.rows(), cache.size());
  require_type(operation, declared_by<head_features<Device>>, x);
  require_sizes(operation, x.sizes, {batch.size(), heads, head_size});
  return rows_of<Device>(x, heads * head_size);
}

template <class Device>
void write_cache(const cache_rows& cache, index_t slot, const packed_batch<Device>& batch, const array& keys,
                 const array& values) {
  const attention_layout& sizes = cache.slot(slot).sizes;
  const float_rows key_rows = heads_of("remember", keys, batch, cache, sizes.kv_heads, sizes.head_size);
  const float_rows value_rows = heads_of("remember", values, batch, cache, sizes.kv_heads, sizes.head_size);
  with_cache_element(cache.options().format, [&]<class T>() {
    launch<Device>(cache_write_kernel<T>{cache.view<T>(slot), places_of(batch), key_rows.view(), value_rows.view()});
  });
}

template <class Device>
array attend_to(const cache_rows& cache, index_t slot, const packed_batch<Device>& batch, const array& queries,
                const attention_options<Device>& options) {
  const attention_layout& sizes = cache.slot(slot).sizes;
  const index_t heads = queries.rank() == 3 ? round_up(queries.sizes[1], std::max<index_t>(1, sizes.kv_heads)) : 0;
  const float_rows query_rows = heads_of("attend", queries, batch, cache, heads, sizes.head_size);
  if (sizes.window > 0 && (!options.causal || options.window > sizes.window))
    fail(failure_code::invalid_argument, "attend: the cache keeps only a window of ", sizes.window, " positions");
  array result = allocate(dtype::f32, Device::id, queries.sizes);
  attention_task task{.tokens = places_of(batch),
                      .queries = query_rows.view(),
                      .heads = heads,
                      .scale = options.scale.value_or(1 / std::sqrt(static_cast<float>(sizes.head_size))),
                      .causal = options.causal,
                      .window = options.window > 0 ? options.window : sizes.window,
                      .bias = nullptr,
                      .reach = 0,
                      .out = result.as<float>(),
                      .soft_cap = options.soft_cap};

  array bias;
  if (options.relative_bias) {
    bias = made_contiguous<float, Device>(array_of(*options.relative_bias));
    if (bias.sizes[0] != heads || bias.sizes[1] % 2 == 0) {
      fail(failure_code::shape_mismatch, "attend: the bias needs ", heads, " rows of odd length, but is ", bias.sizes);
    }
    task.bias = bias.as<float>();
    task.reach = bias.sizes[1] / 2;
  }
  array sinks;
  if (options.sinks) {
    sinks = made_contiguous<float, Device>(array_of(*options.sinks));
    require_sizes("attend: sinks", sinks.sizes, {heads});
    task.sinks = sinks.as<float>();
  }
  with_cache_element(cache.options().format, [&]<class T>() {
    const attention_kernel<T> work{task, cache.view<T>(slot)};
    if constexpr (is_gpu<Device>) {
      std::vector<prompt_piece> pieces = core_of(batch);
      for (prompt_piece& piece : pieces) piece.row_length = cache.length(piece.row);
      plan_on_gpu(Device::id, gpu_attention<T>{work, pieces});
    } else {
      launch<Device>(work);
    }
  });
  return result;
}

}  // namespace detail

/// A `kv_cache` or a `sized_cache`.
template <class Cache, class Device>
concept cache_on = std::derived_from<Cache, kv_cache<Device>>;

/// Writes one layer's keys and values, [token, head, head_dim], for a batch that has just grown `cache`.
template <class Device, cache_on<Device> Cache, any_tensor Keys = head_features<Device>,
          any_tensor Values = head_features<Device>>
void remember(Cache& cache, index_t layer, const packed_batch<Device>& batch, const Keys& keys, const Values& values) {
  using namespace detail;
  static_assert(sizeof(
      first_mistake<learning_mistake<cached_heads<Cache>, Keys>, learning_mistake<cached_heads<Cache>, Values>>));
  write_cache(core_of<kv_cache<Device>>(cache), layer, batch, array_of(keys), array_of(values));
}

/// Softmax attention of each query over its row of the cache. Queries may have a multiple of the cache's heads.
/// A query that sees no key gives zeros.
template <class Device, cache_on<Device> Cache, any_tensor Queries = head_features<Device>>
head_features<Device, detail::size_at<Queries, 1>, detail::size_at<Queries, 2>> attend(
    const Cache& cache, index_t layer, const packed_batch<Device>& batch, const Queries& queries,
    const std::type_identity_t<attention_options<Device>>& options = {}) {
  using namespace detail;
  static_assert(sizeof(queries_mistake<Queries, cached_heads<Cache>>));
  return wrap<head_features<Device, size_at<Queries, 1>, size_at<Queries, 2>>>(
      attend_to(core_of<const kv_cache<Device>>(cache), layer, batch, array_of(queries), options));
}

}  // namespace gradus
