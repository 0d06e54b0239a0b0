#pragma once

// The layers whose items are a token's features or one head. Neighbouring threads read neighbouring memory.

#include <cmath>

#include <gradus/kernels/gpu/row_loops.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus::detail {

template <class ThreadBlock>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const norm_kernel& work, index_t row) {
  const float* in = work.x[row];
  const auto average = [&](auto term) {
    return block_loops<ThreadBlock>::fold(work.length, 0.0F, functions::add{}, term) / static_cast<float>(work.length);
  };
  const float mean = work.centre ? average([=](index_t i) { return in[i]; }) : 0;
  const float variance = average([=](index_t i) { return (in[i] - mean) * (in[i] - mean); });
  const float scale = 1 / std::sqrt(variance + work.epsilon);
  for (index_t i = ThreadBlock::rank(); i < work.length; i += ThreadBlock::size) {
    work.out[row * work.length + i] =
        (in[i] - mean) * scale * work.weight[i] + (work.bias != nullptr ? work.bias[i] : 0);
  }
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const rotate_kernel& work, index_t item) {
  const index_t token = item / work.heads;
  const index_t half = work.half;
  const float* in = work.x[token] + item % work.heads * work.head_size;
  for (index_t i = ThreadBlock::rank(); i < work.head_size; i += ThreadBlock::size) {
    float turned = in[i];
    if (i < 2 * half) {
      const index_t angle = token * half + (i < half ? i : i - half);
      turned = turned * work.cosines[angle] + (i < half ? -in[i + half] : in[i - half]) * work.sines[angle];
    }
    work.out[item * work.head_size + i] = turned;
  }
}

template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const cache_write_kernel<T>& work, index_t item) {
  const cache_view<T>& cache = work.cache;
  const index_t token = item / cache.heads;
  const index_t head = item % cache.heads;
  const index_t row = work.tokens.rows[token];
  const index_t block = work.tokens.positions[token] / block_length;
  const index_t lane = work.tokens.positions[token] % block_length;
  for (index_t i = ThreadBlock::rank(); i < cache.padded_size(); i += ThreadBlock::size) {
    const index_t feature = head * cache.head_size + i;
    const bool exists = i < cache.head_size;
    if (exists) cache.keys(row, head, block)[i * block_length + lane] = work.narrowed(work.keys[token][feature]);
    cache.values(row, head, block)[lane * cache.padded_size() + i] =
        work.narrowed(exists ? work.values[token][feature] : 0.0F);
  }
}

template <class T>
struct weighted_value {
  float weight;
  const T* features;
};

/// Takes as many positions at a time as there are threads. Each thread scores one of them, and then sums one feature
/// over all of them, fading what earlier rounds gave when the best score rises.
template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const attention_kernel<T>& work, index_t item) {
  const cache_view<T>& cache = work.cache;
  const index_t token = item / work.heads;
  const index_t head = item % work.heads;
  const index_t row = work.tokens.rows[token];
  const index_t shared_head = head / (work.heads / cache.heads);
  const float* query = work.queries[token] + head * cache.head_size;
  float* result = work.out + item * cache.head_size;
  for (index_t i = ThreadBlock::rank(); i < cache.head_size; i += ThreadBlock::size) result[i] = 0;

  float top = work.sink(head);
  float total = work.sinks != nullptr ? 1 : 0;
  const position_range visible = work.visible(token, cache.lengths);
  for (index_t first = visible.begin; first < visible.end; first += ThreadBlock::size) {
    const index_t count = visible.end - first < ThreadBlock::size ? visible.end - first : ThreadBlock::size;
    float score = -infinity;
    const T* value = nullptr;
    if (const index_t position = first + ThreadBlock::rank(); position < visible.end) {
      const index_t lane = position % block_length;
      const T* key = cache.keys(row, shared_head, position / block_length) + lane;
      value = cache.values(row, shared_head, position / block_length) + lane * cache.padded_size();
      score = 0;
      for (index_t i = 0; i < cache.head_size; ++i) score += query[i] * key[i * block_length];
      score = work.score_of(score, token, head, position);
    }

    const float new_top = ThreadBlock::reduce(score > top ? score : top, functions::maximum{});
    const float fade = std::exp(top - new_top);
    const float weight = std::exp(score - new_top);
    top = new_top;
    total = total * fade + ThreadBlock::reduce(weight, functions::add{});
    const weighted_value<T>* round = ThreadBlock::share(weighted_value<T>{weight, value});
    for (index_t i = ThreadBlock::rank(); i < cache.head_size; i += ThreadBlock::size) {
      float sum = result[i] * fade;
      for (index_t j = 0; j < count; ++j) sum += round[j].weight * round[j].features[i];
      result[i] = first + count < visible.end ? sum : sum / total;
    }
  }
}

}  // namespace gradus::detail
