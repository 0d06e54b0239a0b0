#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus::detail {

/// The positions in a block of the cache: the lanes of one panel.
inline constexpr index_t block_length = panel_width;

/// One layer of a cache, as kernels see it. In a block each head has its keys, [feature][position], and then its
/// values, [position][feature], with the features padded to whole panels.
template <class T>
struct cache_view {
  std::byte* const* blocks;
  index_t blocks_per_row;
  const std::int32_t* lengths;
  index_t offset;  ///< Of the layer within a block, in elements.
  index_t heads;
  index_t head_size;

  [[nodiscard]] GRADUS_PORTABLE index_t padded_size() const { return round_up(head_size, panel_width); }

  [[nodiscard]] GRADUS_PORTABLE T* keys(index_t row, index_t head, index_t block) const {
    return reinterpret_cast<T*>(blocks[row * blocks_per_row + block]) + offset +
           head * 2 * padded_size() * block_length;
  }

  [[nodiscard]] GRADUS_PORTABLE T* values(index_t row, index_t head, index_t block) const {
    return keys(row, head, block) + padded_size() * block_length;
  }
};

/// The row and the position of each token of a packed batch.
struct token_places {
  index_t count;
  const std::int32_t* rows;
  const std::int32_t* positions;
};

template <class T>
struct cache_write_kernel {
  cache_view<T> cache;
  token_places tokens;
  strided_rows keys;
  strided_rows values;

  [[nodiscard]] index_t size() const { return tokens.count * cache.heads; }
  [[nodiscard]] index_t cost() const { return 6 * cache.head_size; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t token = item / cache.heads;
    const index_t head = item % cache.heads;
    const index_t block = tokens.positions[token] / block_length;
    const index_t lane = tokens.positions[token] % block_length;
    const index_t size = cache.head_size;
    const index_t padded = cache.padded_size();
    const float* key = keys[token] + head * size;
    const float* value = values[token] + head * size;
    T* stored_key = cache.keys(tokens.rows[token], head, block) + lane;
    T* stored_value = cache.values(tokens.rows[token], head, block) + lane * padded;
    for (index_t i = 0; i < size; ++i) stored_key[i * block_length] = narrowed(key[i]);
    for (index_t i = 0; i < padded; ++i) stored_value[i] = narrowed(i < size ? value[i] : 0.0F);
  }

  /// Small floats saturate. An infinity, times a weight of zero, would spoil queries that cannot even see it.
  GRADUS_PORTABLE static T narrowed(float value) {
    constexpr float largest_f16 = 65'504;
    if constexpr (std::same_as<T, f16>)
      return T(std::fabs(value) > largest_f16 ? std::copysign(largest_f16, value) : value);
    return T(value);
  }
};

struct position_range {
  index_t begin, end;
};

/// What attention does apart from the cache's element type.
struct attention_task {
  token_places tokens;
  strided_rows queries;
  index_t heads;  ///< Of the queries: a multiple of the cache's.
  float scale;
  bool causal;
  index_t window;     ///< How many positions a causal query sees, or 0 for all.
  const float* bias;  ///< Null, or [head][2 * reach + 1], by the key's distance after the query.
  index_t reach;
  float* out;
  float soft_cap = 0;
  const float* sinks = nullptr;  ///< Null, or one for each head.

  [[nodiscard]] GRADUS_PORTABLE position_range visible(index_t token, const std::int32_t* lengths) const {
    const index_t end = causal ? tokens.positions[token] + 1 : lengths[tokens.rows[token]];
    return {causal && window > 0 && end > window ? end - window : 0, end};
  }

  [[nodiscard]] GRADUS_PORTABLE float sink(index_t head) const { return sinks != nullptr ? sinks[head] : -infinity; }

  /// What the softmax is given for the product of a query and a key.
  [[nodiscard]] GRADUS_PORTABLE float score_of(float product, index_t token, index_t head, index_t position) const {
    const float score = soft_cap != 0 ? soft_cap * std::tanh(product * scale / soft_cap) : product * scale;
    return score + (bias != nullptr ? bias_at(token, head, position) : 0);
  }

  [[nodiscard]] GRADUS_PORTABLE float bias_at(index_t token, index_t head, index_t position) const {
    const index_t distance = position - tokens.positions[token];
    return bias[head * (2 * reach + 1) + reach + (distance < -reach ? -reach : distance > reach ? reach : distance)];
  }
};

template <class T>
struct attention_kernel : attention_task {
  cache_view<T> cache;

  [[nodiscard]] index_t size() const { return tokens.count * heads; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t token = item / heads;
    const index_t head = item % heads;
    const index_t row = tokens.rows[token];
    const index_t shared_head = head / (heads / cache.heads);
    const float* query = queries[token] + head * cache.head_size;
    float* result = out + item * cache.head_size;
    for (index_t i = 0; i < cache.head_size; ++i) result[i] = 0;

    float top = sink(head);
    float total = sinks != nullptr ? 1 : 0;
    const auto [begin, end] = visible(token, cache.lengths);
    for (index_t position = begin; position < end; ++position) {
      const index_t lane = position % block_length;
      const T* key = cache.keys(row, shared_head, position / block_length) + lane;
      const T* value = cache.values(row, shared_head, position / block_length) + lane * cache.padded_size();
      float score = 0;
      for (index_t i = 0; i < cache.head_size; ++i) score += query[i] * key[i * block_length];
      score = score_of(score, token, head, position);

      const float fade = score > top ? std::exp(top - score) : 1;
      top = score > top ? score : top;
      const float weight = std::exp(score - top);
      total = total * fade + weight;
      for (index_t i = 0; i < cache.head_size; ++i) result[i] = result[i] * fade + weight * value[i];
    }
    for (index_t i = 0; begin < end && i < cache.head_size; ++i) result[i] /= total;
  }
};

}  // namespace gradus::detail
