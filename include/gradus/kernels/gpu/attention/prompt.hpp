#pragma once

// Attention for a piece of a prompt is two matrix products for each head of the cache, with a softmax between them.
// These kernels lay out their operands. The query heads that share keys are further rows of one matrix.

#include <array>
#include <concepts>
#include <type_traits>

#include <gradus/kernels/gpu/attention/joining.hpp>
#include <gradus/kernels/gpu/row_loops.hpp>
#include <gradus/kernels/gpu/wide.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

/// What the products are taken in, for a cache of `T`.
template <class T>
using product_element = std::conditional_t<std::same_as<T, float>, float, f16>;

/// Copies whole blocks of one row: keys to [head][feature][position], and values to [head][position][feature]. What
/// the cache has never been given becomes zero.
template <class T>
struct gather_cache_kernel {
  static constexpr index_t run = 8;

  cache_view<T> cache;
  index_t row, first_block, blocks;
  index_t end;  ///< Of the positions.
  product_element<T>* keys;
  product_element<T>* values;

  [[nodiscard]] GRADUS_PORTABLE index_t runs() const { return 2 * cache.padded_size() * block_length / run; }
  [[nodiscard]] index_t size() const { return cache.heads * blocks * runs(); }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t padded = cache.padded_size();
    const index_t head = item / runs() / blocks;
    const index_t block = item / runs() % blocks;
    const index_t element = item % runs() * run;
    const std::array<T, run> stored = load_wide<run>(cache.keys(row, head, first_block + block) + element);

    const bool is_key = element < padded * block_length;
    const index_t feature = is_key ? element / block_length : element % padded;
    const index_t place = block * block_length + (is_key ? element % block_length : element / padded - block_length);
    std::array<product_element<T>, run> copy;
    for (index_t k = 0; k < run; ++k) {
      const bool exists = first_block * block_length + place + (is_key ? k : 0) < end && feature < cache.head_size;
      copy[k] = convert<product_element<T>>(exists ? stored[k] : T{});
    }
    const index_t places = blocks * block_length;
    store_wide(is_key ? keys + (head * padded + feature) * places + place
                      : values + (head * places + place) * padded + feature,
               copy);
  }
};

/// The rows of the matrices for some tokens: [head of the cache][token][query head within its group].
struct query_rows {
  attention_task task;
  index_t shared_heads, head_size;

  [[nodiscard]] index_t count() const { return task.tokens.count * task.heads; }
  [[nodiscard]] GRADUS_PORTABLE index_t group() const { return task.heads / shared_heads; }
  [[nodiscard]] GRADUS_PORTABLE index_t padded_size() const { return round_up(head_size, panel_width); }
  [[nodiscard]] GRADUS_PORTABLE index_t token(index_t row) const { return row / group() % task.tokens.count; }
  [[nodiscard]] GRADUS_PORTABLE index_t head(index_t row) const {
    return row / group() / task.tokens.count * group() + row % group();
  }
};

/// Its items, and those of `scatter_results_kernel`, are runs of a row's features, which share the row's divisions.
template <class T>
struct gather_queries_kernel {
  static constexpr index_t run = 8;

  query_rows rows;
  T* out;

  [[nodiscard]] index_t size() const { return rows.count() * rows.padded_size() / run; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t row = item * run / rows.padded_size();
    const index_t first = item * run % rows.padded_size();
    const float* query = rows.task.queries[rows.token(row)] + rows.head(row) * rows.head_size;
    std::array<T, run> copy;
    for (index_t k = 0; k < run; ++k)
      copy[k] = cache_write_kernel<T>::narrowed(first + k < rows.head_size ? query[first + k] : 0);
    store_wide(out + item * run, copy);
  }
};

/// Turns each row's products with `width` keys into weights of at most 1, and gives the factor that normalises them.
template <class T>
struct attention_weights_kernel {
  static constexpr int threads = 128;
  static constexpr int resident_blocks = 8;

  query_rows rows;
  const std::int32_t* lengths;
  index_t first_position, width;
  const float* products;
  T* weights;
  float* normalisers;

  [[nodiscard]] index_t size() const { return rows.count(); }
};

template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const attention_weights_kernel<T>& work, index_t row) {
  constexpr int run = 4;
  const attention_task& task = work.rows.task;
  const index_t token = work.rows.token(row);
  const index_t head = work.rows.head(row);
  const position_range visible = task.visible(token, work.lengths);
  const auto scores_at = [&](index_t first) {
    std::array<float, run> scores = load_wide<run>(work.products + row * work.width + first);
    for (int k = 0; k < run; ++k) {
      const index_t position = work.first_position + first + k;
      const bool is_seen = position >= visible.begin && position < visible.end;
      scores[k] = is_seen ? task.score_of(scores[k], token, head, position) : -infinity;
    }
    return scores;
  };

  float top = -infinity;
  for (index_t i = run * ThreadBlock::rank(); i < work.width; i += run * ThreadBlock::size) {
    for (const float score : scores_at(i)) top = functions::maximum{}(top, score);
  }
  top = ThreadBlock::reduce(top, functions::maximum{});
  float total = 0;
  for (index_t i = run * ThreadBlock::rank(); i < work.width; i += run * ThreadBlock::size) {
    const std::array<float, run> scores = scores_at(i);
    std::array<T, run> weights;
    for (int k = 0; k < run; ++k) total += weights[k] = T(weight_below(scores[k], top));
    store_wide(work.weights + row * work.width + i, weights);
  }
  total = ThreadBlock::reduce(total, functions::add{});
  if (ThreadBlock::rank() == 0) work.normalisers[row] = normaliser(top, total, task.sink(head));
}

struct scatter_results_kernel {
  static constexpr index_t run = 4;

  query_rows rows;
  const float* sums;
  const float* normalisers;

  [[nodiscard]] index_t size() const { return rows.count() * rows.padded_size() / run; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t row = item * run / rows.padded_size();
    const index_t first = item * run % rows.padded_size();
    const std::array<float, run> loaded = load_wide<run>(sums + item * run);
    const float scale = normalisers[row];
    float* out = rows.task.out + (rows.token(row) * rows.task.heads + rows.head(row)) * rows.head_size;
    for (index_t k = 0; k < run; ++k) {
      if (first + k < rows.head_size) out[first + k] = loaded[k] * scale;
    }
  }
};

}  // namespace gradus::detail
