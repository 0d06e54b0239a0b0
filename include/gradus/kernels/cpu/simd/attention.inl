// Attention of a few queries over one span of the cache. A query's result does not depend on the others in its tile:
// positions that it cannot see get a weight of exactly zero, and lanes are fixed by absolute position.

inline constexpr int vectors_per_block = block_length / width;

/// Adds one run of a block, times a factor for each row, to the sums.
template <int Rows, class T, class Factor>
GRADUS_INLINE void add_scaled(std::array<std::array<floats, vectors_per_block>, Rows>& sums, const T* run,
                              const Factor& factor_of) {
  std::array<floats, vectors_per_block> parts;
  GRADUS_UNROLL
  for (int v = 0; v < vectors_per_block; ++v) parts[v] = widen(isa{}, run + index_t{v} * width);
  GRADUS_UNROLL
  for (int row = 0; row < Rows; ++row) {
    const floats factor = splat(factor_of(row));
    GRADUS_UNROLL
    for (int v = 0; v < vectors_per_block; ++v) sums[row][v] = multiply_add(factor, parts[v], sums[row][v]);
  }
}

template <int Rows, class T>
GRADUS_INLINE void score_block(const float* const* queries, const T* keys, const T* next_keys, index_t head_size,
                               float scale, float* scores) {
  std::array<std::array<floats, vectors_per_block>, Rows> sums{};
  for (index_t i = 0; i < head_size; ++i) {
    __builtin_prefetch(next_keys + i * block_length);
    add_scaled<Rows>(sums, keys + i * block_length, [=](int row) { return queries[row][i]; });
  }
  GRADUS_UNROLL
  for (int row = 0; row < Rows; ++row) {
    GRADUS_UNROLL
    for (int v = 0; v < vectors_per_block; ++v)
      store(scores + row * span_length + index_t{v} * width, sums[row][v] * scale);
  }
}

/// Adds `count` weighted values to each row of `outputs`.
template <int Rows, class T>
GRADUS_INLINE void weigh_block(const float* weights, const T* values, const T* next_values, index_t count,
                               index_t padded_size, float* outputs, index_t output_stride) {
  for (index_t feature = 0; feature < padded_size; feature += panel_width) {
    std::array<std::array<floats, vectors_per_block>, Rows> sums;
    GRADUS_UNROLL
    for (int i = 0; i < Rows * vectors_per_block; ++i) {
      const int row = i / vectors_per_block;
      const index_t v = i % vectors_per_block;
      sums[row][v] = load(outputs + row * output_stride + feature + v * width);
    }
    for (index_t lane = 0; lane < count; ++lane) {
      __builtin_prefetch(next_values + (feature + lane) * block_length);
      add_scaled<Rows>(sums, values + lane * padded_size + feature,
                       [=](int row) { return weights[row * span_length + lane]; });
    }
    GRADUS_UNROLL
    for (int i = 0; i < Rows * vectors_per_block; ++i) {
      const int row = i / vectors_per_block;
      const index_t v = i % vectors_per_block;
      store(outputs + row * output_stride + feature + v * width, sums[row][v]);
    }
  }
}

/// Turns the scores at [begin, end) into weights relative to the largest, and starts a partial result with them.
inline void start_partial(float* scores, index_t begin, index_t end, partial_attention partial) {
  floats largest = splat(-infinity);
  for (index_t i = begin; i < end; i += width) largest = larger(largest, load(scores + i));
  partial.top() = largest_across(largest)[0];
  const float shift = partial.top() == -infinity ? 0 : partial.top();
  running_sum total;
  for (index_t i = begin; i < end; i += width) {
    const floats weights = exponential(load(scores + i) - shift);
    store(scores + i, weights);
    total.add(i, weights);
  }
  partial.total() = total.total();
  std::fill_n(partial.output(), partial.padded_size, 0.0F);
}

/// cap * tanh(x / cap)
GRADUS_INLINE floats softly_capped(floats x, float cap) {
  const floats fall = exponential(magnitude(x) * (-2 / cap));
  return floats(words((1.0F - fall) / (1.0F + fall) * cap) | (words(x) & float_sign));
}

/// Starts a partial result for each query of a tile, whose scores hold the positions of `scored` at their places within
/// a span.
[[gnu::noinline]] inline void start_partials(const attention_task& task, const std::int32_t* lengths,
                                             const query_tile& tile, position_range scored, float* scores,
                                             partial_attention partials) {
  const index_t begin = scored.begin % span_length;
  for (index_t row = 0; row < tile.count; ++row, scores += span_length) {
    for (index_t i = begin; task.soft_cap != 0 && i < begin + (scored.end - scored.begin); i += width)
      store(scores + i, softly_capped(load(scores + i), task.soft_cap));
    mask_and_bias(task, tile.token(row), tile.head(row), task.visible(tile.token(row), lengths), scored,
                  scores + begin);
    start_partial(scores, begin, begin + (scored.end - scored.begin), partials[row]);
  }
}

/// Writes one partial result for each query of the tile, from the positions of one span.
template <int Rows, class T>
[[gnu::noinline]] void attend_rows(const attention_kernel<T>& work, const query_tile& tile, index_t span,
                                   partial_attention partials) {
  const cache_view<T>& cache = work.cache;
  const index_t origin = span * span_length;
  const index_t end = std::min(tile.visible.end, origin + span_length);
  const index_t first_block = std::max(tile.visible.begin, origin) / block_length;
  const index_t last_block = (end - 1) / block_length;
  const auto keys = [&](index_t block) { return cache.keys(tile.row, tile.shared_head, block); };
  const auto values = [&](index_t block) { return cache.values(tile.row, tile.shared_head, block); };

  std::array<const float*, Rows> queries;
  for (int row = 0; row < Rows; ++row) queries[row] = work.queries[tile.token(row)] + tile.head(row) * cache.head_size;

  alignas(64) std::array<float, Rows * span_length> scores;
  for (index_t block = first_block; block <= last_block; ++block) {
    score_block<Rows>(queries.data(), keys(block), block < last_block ? keys(block + 1) : values(first_block),
                      cache.head_size, work.scale, scores.data() + (block * block_length - origin));
  }
  const position_range scored{first_block * block_length, (last_block + 1) * block_length};
  start_partials(work, cache.lengths, tile, scored, scores.data(), partials);

  for (index_t block = first_block; block <= last_block; ++block) {
    const T* next = block < last_block ? values(block + 1) : end < tile.visible.end ? keys(block + 1) : values(block);
    weigh_block<Rows>(scores.data() + (block * block_length - origin), values(block), next,
                      std::min(block_length, end - block * block_length), cache.padded_size(), partials.output(),
                      partials.stride());
  }
}

template <class T>
void attend_span(isa /*tag*/, const attention_kernel<T>& work, const query_tile& tile, index_t span,
                 partial_attention partials) {
  with_count<isa::tile_rows>(tile.count, [&]<int Rows>() { attend_rows<Rows>(work, tile, span, partials); });
}

/// Joins a query's partial results, one for each span, in the order of the spans.
inline void join_partials(isa /*tag*/, partial_attention first, index_t spans, index_t span_stride, index_t head_size,
                          float sink, float* out) {
  float top = sink;
  for (index_t span = 0; span < spans; ++span) top = std::max(top, first[span * span_stride].top());
  std::fill_n(out, head_size, 0.0F);
  floats total = sink == -infinity ? floats{} : exponential(splat(sink - top));
  for (index_t span = 0; span < spans; ++span) {
    const partial_attention partial = first[span * span_stride];
    if (partial.total() == 0) continue;
    const floats fade = exponential(splat(partial.top() - top));
    total = multiply_add(fade, splat(partial.total()), total);
    for (index_t i = 0; i < head_size; i += width) {
      const index_t left = head_size - i;
      store_first(out + i, left, multiply_add(fade, load(partial.output() + i), load_first(out + i, left, 0)));
    }
  }
  for (index_t i = 0; total[0] != 0 && i < head_size; i += width) {
    store_first(out + i, head_size - i, load_first(out + i, head_size - i, 0) / total);
  }
}
