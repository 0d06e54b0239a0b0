#pragma once

// Which kernels attend for which tokens.

#include <algorithm>

#include <gradus/kernels/gpu/attention/prompt.hpp>
#include <gradus/kernels/gpu/attention/split.hpp>
#include <gradus/kernels/gpu/launch.hpp>
#include <gradus/kernels/gpu/tasks.hpp>
#include <gradus/kernels/portable/tensor/matmul.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

template <class T>
attention_kernel<T> for_tokens(attention_kernel<T> work, index_t begin, index_t end) {
  work.tokens = token_places{end - begin, work.tokens.rows + begin, work.tokens.positions + begin};
  work.queries.data = work.queries[begin];
  work.out += begin * work.heads * work.cache.head_size;
  return work;
}

/// The largest GPUs have about 128 processors, and each should have as many blocks as it holds at once. Splits of less
/// than a round are only worth it while some would otherwise have none.
template <class T>
index_t splits_for(const attention_kernel<T>& work) {
  constexpr index_t processors = 128;
  const index_t items = split_attention_kernel<T>{work, 1, nullptr}.size();
  index_t blocks = work.cache.blocks_per_row;
  if (work.causal && work.window > 0) blocks = std::min(blocks, divide_up(work.window, block_length) + 1);
  const index_t rounds = divide_up(blocks * block_length, split_attention_kernel<T>::threads);
  return std::max({index_t{1}, std::min(split_attention_kernel<T>::resident_blocks * processors / items, rounds),
                   std::min(divide_up(processors, items), blocks)});
}

template <class T>
void attend_in_splits(device_id gpu, const attention_kernel<T>& work) {
  const index_t rows = work.size();
  if (rows * work.cache.head_size == 0) return;
  if (work.cache.head_size > split_attention_kernel<T>::largest_head) return launch_on_gpu(gpu, work);
  const index_t splits = splits_for(work);
  if (splits == 1) return launch_on_gpu(gpu, split_attention_kernel<T>{work, 1, nullptr});
  join_splits_kernel join{rows, work.heads, splits, work.cache.head_size, nullptr, work.sinks, work.out};
  const storage records = storage_for<float>(gpu, rows * splits * join.record_size());
  join.records = records.data<float>();
  launch_on_gpu(gpu, split_attention_kernel<T>{work, splits, records.data<float>()});
  launch_on_gpu(gpu, join);
}

/// The blocks of the cache that some of a piece's tokens see.
inline position_range blocks_seen(const attention_task& task, const prompt_piece& piece, index_t begin, index_t end) {
  if (!task.causal) return {0, divide_up(piece.row_length, block_length)};
  const index_t first = task.window > 0 ? std::max<index_t>(0, piece.first_position + begin + 1 - task.window) : 0;
  return {first / block_length, divide_up(piece.first_position + end, block_length)};
}

/// `work` is for the tokens of the piece. They go in tiles, which bounds the memory for their scores, and leaves out
/// most of the positions that they cannot see.
template <class T>
void attend_by_products(device_id gpu, const attention_kernel<T>& work, const prompt_piece& piece) {
  using element = product_element<T>;
  constexpr index_t most_scores = index_t{1} << 25U;
  const index_t heads = work.cache.heads;
  const index_t size = work.cache.padded_size();
  const auto [first_block, last_block] = blocks_seen(work, piece, 0, piece.tokens);
  const index_t places = (last_block - first_block) * block_length;
  const index_t tile =
      std::clamp<index_t>(most_scores / (work.heads * places), 16, std::min<index_t>(256, piece.tokens));
  const index_t most_rows = tile * work.heads;

  const storage keys = storage_for<element>(gpu, heads * size * places);
  const storage values = storage_for<element>(gpu, heads * size * places);
  const storage queries = storage_for<element>(gpu, most_rows * size);
  const storage products = storage_for<float>(gpu, most_rows * std::max(places, size));  // And then the sums.
  const storage weights = storage_for<element>(gpu, most_rows * places);
  const storage normalisers = storage_for<float>(gpu, most_rows);
  launch_on_gpu(gpu, gather_cache_kernel<T>{work.cache, piece.row, first_block, last_block - first_block,
                                            work.causal ? piece.first_position + piece.tokens : piece.row_length,
                                            keys.data<element>(), values.data<element>()});

  for (index_t begin = 0; begin < piece.tokens; begin += tile) {
    const index_t end = std::min(begin + tile, piece.tokens);
    const query_rows rows{for_tokens(work, begin, end), heads, work.cache.head_size};
    const position_range seen = blocks_seen(work, piece, begin, end);
    const index_t skipped = (seen.begin - first_block) * block_length;
    const index_t width = (seen.end - seen.begin) * block_length;
    const index_t height = rows.count() / heads;
    const auto multiply = [&](const storage& a, const element* b, index_t depth, index_t columns, index_t stride) {
      const strided_walk<2> each_head{{heads}, {extents{height * depth}, extents{size * places}}};
      launch_on_gpu(gpu, matmul_kernel<element, float>{a.data<element>(), b, products.data<float>(), each_head, height,
                                                       depth, columns, stride, 1});
    };
    launch_on_gpu(gpu, gather_queries_kernel<element>{rows, queries.data<element>()});
    multiply(queries, keys.data<element>() + skipped, size, width, places);
    launch_on_gpu(gpu, attention_weights_kernel<element>{rows, work.cache.lengths, seen.begin * block_length, width,
                                                         products.data<float>(), weights.data<element>(),
                                                         normalisers.data<float>()});
    multiply(weights, values.data<element>() + skipped * size, width, size, size);
    launch_on_gpu(gpu, scatter_results_kernel{rows, products.data<float>(), normalisers.data<float>()});
  }
}

template <class T>
void plan(device_id gpu, const gpu_attention<T>& task) {
  index_t done = 0;
  for (const prompt_piece& piece : task.pieces) {
    if (piece.row_length * task.work.heads * task.work.cache.head_size == 0) continue;
    attend_in_splits(gpu, for_tokens(task.work, done, piece.first_token));
    done = piece.first_token + piece.tokens;
    attend_by_products(gpu, for_tokens(task.work, piece.first_token, done), piece);
  }
  attend_in_splits(gpu, for_tokens(task.work, done, task.work.tokens.count));
}

}  // namespace gradus::detail
