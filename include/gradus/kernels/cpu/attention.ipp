#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <gradus/kernels/cpu/attention.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/cpu/simd/small_floats.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Attention goes over the cache in spans that start at multiples of this, and joins their results.
inline constexpr index_t span_length = 256;

/// Queries that read the same keys: the heads of one group, for consecutive tokens.
struct query_tile {
  index_t first;  ///< token * group + head within the group
  index_t count;
  index_t group;
  index_t shared_head;
  index_t row;
  position_range visible;  ///< What any of them sees.

  [[nodiscard]] index_t token(index_t query) const { return (first + query) / group; }
  [[nodiscard]] index_t head(index_t query) const { return shared_head * group + (first + query) % group; }
  [[nodiscard]] index_t first_span() const { return visible.begin / span_length; }
  [[nodiscard]] index_t spans() const { return divide_up(visible.end, span_length) - first_span(); }
};

/// One query's sum of weighted values over one span, its largest score, and the sum of its weights.
struct partial_attention {
  float* data;
  index_t padded_size;

  [[nodiscard]] index_t stride() const { return padded_size + panel_width; }
  [[nodiscard]] float* output() const { return data; }
  [[nodiscard]] float& top() const { return data[padded_size]; }
  [[nodiscard]] float& total() const { return data[padded_size + 1]; }
  partial_attention operator[](index_t i) const { return {data + i * stride(), padded_size}; }
};

/// `scores` holds the positions of `scored`.
[[gnu::noinline]] inline void mask_and_bias(const attention_task& task, index_t token, index_t head,
                                            position_range visible, position_range scored, float* scores) {
  const index_t begin = std::clamp(visible.begin, scored.begin, scored.end) - scored.begin;
  const index_t end = std::clamp(visible.end, scored.begin, scored.end) - scored.begin;
  std::fill(scores, scores + begin, -infinity);
  std::fill(scores + end, scores + (scored.end - scored.begin), -infinity);
  for (index_t i = begin; task.bias != nullptr && i < end; ++i)
    scores[i] += task.bias_at(token, head, scored.begin + i);
}

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/attention.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Cuts the queries into tiles, head by head, so that a thread stays with keys that are in its cache.
inline std::span<const query_tile> cut_into_tiles(const attention_kernel<std::byte>& task, index_t most,
                                                  query_tile* tiles) {
  const index_t shared_heads = task.cache.heads;
  const std::int32_t* lengths = task.cache.lengths;
  // Beams share their encoder's blocks.
  const auto same_keys = [&](index_t a, index_t b) {
    const auto blocks = [&](index_t row) { return task.cache.blocks + row * task.cache.blocks_per_row; };
    return a == b || (!task.causal && lengths[a] == lengths[b] &&
                      std::equal(blocks(a), blocks(a) + divide_up(lengths[a], block_length), blocks(b)));
  };
  const index_t group = task.heads / shared_heads;
  const index_t queries = task.tokens.count * group;
  std::size_t count = 0;
  for (index_t head = 0; head < shared_heads; ++head) {
    for (index_t first = 0; first < queries; first += tiles[count++].count) {
      query_tile& tile = tiles[count];
      tile = {first, 0, group, head, task.tokens.rows[first / group], task.visible(first / group, lengths)};
      for (; tile.count < most && first + tile.count < queries; ++tile.count) {
        if (!same_keys(task.tokens.rows[tile.token(tile.count)], tile.row)) break;
        const position_range seen = task.visible(tile.token(tile.count), lengths);
        tile.visible = {std::min(tile.visible.begin, seen.begin), std::max(tile.visible.end, seen.end)};
      }
    }
  }
  return {tiles, count};
}

/// Shares the tiles among the threads. `attend` does one span of one tile, and alone knows the cache's element type.
[[gnu::noinline]] inline void attend_in_tiles(const attention_kernel<std::byte>& work,
                                              task_reference<const query_tile&, index_t, partial_attention> attend) {
  const index_t most = with_isa([](auto isa) { return index_t{decltype(isa)::tile_rows}; });
  const storage tile_memory = storage_for<query_tile>(cpu::id, work.size());
  const auto tiles = cut_into_tiles(work, most, tile_memory.data<query_tile>());
  const auto tile_count = static_cast<index_t>(tiles.size());
  index_t spans = 1;
  index_t positions = 0;
  for (const query_tile& tile : tiles) {
    spans = std::max(spans, tile.spans());
    positions += tile.visible.end - tile.visible.begin;
  }
  const index_t cost = 2 * work.cache.head_size * positions / std::max<index_t>(1, tile_count);

  const index_t size = work.cache.head_size;
  const index_t padded = work.cache.padded_size();
  const index_t floats_per_tile = spans * most * partial_attention{nullptr, padded}.stride();
  const auto run_span = [&](const query_tile& tile, index_t span, float* partials) {
    if (span >= tile.spans()) return;
    attend(tile, tile.first_span() + span, partial_attention{partials, padded}[span * most]);
  };
  const auto join = [&](const query_tile& tile, float* partials) {
    for (index_t query = 0; query < tile.count; ++query) {
      float* out = work.out + (tile.token(query) * work.heads + tile.head(query)) * size;
      with_isa([&](auto isa) {
        join_partials(isa, partial_attention{partials, padded}[query], tile.spans(), most, size,
                      work.sink(tile.head(query)), out);
      });
    }
  };

  if (spans > 1 && tile_count < index_t{8} * threads_for(tile_count * spans, cost)) {
    // Too few tiles to share evenly, as when one row decodes: the threads share their spans too.
    const storage partials = storage_for<float>(cpu::id, tile_count * floats_per_tile);
    parallel_for(tile_count * spans, cost / spans, [&](index_t begin, index_t end) {
      for (index_t i = begin; i < end; ++i) {
        run_span(tiles[i / spans], i % spans, partials.data<float>() + i / spans * floats_per_tile);
      }
    });
    for (index_t i = 0; i < tile_count; ++i) join(tiles[i], partials.data<float>() + i * floats_per_tile);
    return;
  }
  parallel_for(tile_count, cost, [&](index_t begin, index_t end) {
    const storage partials = storage_for<float>(cpu::id, floats_per_tile);
    for (const query_tile& tile : tiles.subspan(begin, end - begin)) {
      for (index_t span = 0; span < tile.spans(); ++span) run_span(tile, span, partials.data<float>());
      join(tile, partials.data<float>());
    }
  });
}

template <class T>
void run_on_cpu(const attention_kernel<T>& work) {
  const auto& [blocks, blocks_per_row, lengths, offset, heads, head_size] = work.cache;
  attend_in_tiles({work, {blocks, blocks_per_row, lengths, offset, heads, head_size}},
                  [&](const query_tile& tile, index_t span, partial_attention partials) {
                    with_isa([&](auto isa) { attend_span(isa, work, tile, span, partials); });
                  });
}

}  // namespace gradus::detail
