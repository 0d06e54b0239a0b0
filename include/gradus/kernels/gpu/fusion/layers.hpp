#pragma once

// Norms, activations, rotary positions and writing to the cache, as rows that a block of threads shares.

#include <array>
#include <cmath>

#include <gradus/kernels/gpu/fusion/cells.hpp>
#include <gradus/kernels/gpu/row_loops.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus::detail {

inline row_memory reads(strided_rows x, index_t count) { return reads(x.data, x.stride, count); }

inline footprint footprint_of(const norm_kernel& work) {
  return {work.rows,
          work.length,
          {writes(work.out, work.length, work.length), reads(work.x, work.length), reads(work.weight, 0, work.length),
           reads(work.bias, 0, work.length)}};
}

/// The sum over each `Lanes` neighbouring threads.
template <class ThreadBlock, index_t Lanes>
GRADUS_PORTABLE float sum_of_lanes(float mine) {
  if constexpr (Lanes == ThreadBlock::size) {
    return ThreadBlock::reduce(mine, functions::add{});
  } else {
    auto& all = ThreadBlock::template shared<std::array<float, ThreadBlock::size>>();
    all[ThreadBlock::rank()] = mine;
    ThreadBlock::wait();
    float sum = 0;
    for (index_t lane = 0; lane < Lanes; ++lane) sum += all[ThreadBlock::rank() / Lanes * Lanes + lane];
    ThreadBlock::wait();
    return sum;
  }
}

/// `Lanes` threads take each row.
template <class ThreadBlock, index_t Lanes>
GRADUS_PORTABLE void normalise_rows(const norm_kernel& work, row_range rows) {
  const index_t lane = ThreadBlock::rank() % Lanes;
  GRADUS_ROLLED
  for (index_t first = rows.begin; first < rows.end; first += ThreadBlock::size / Lanes) {
    const index_t row = first + ThreadBlock::rank() / Lanes;
    const index_t length = row < rows.end ? work.length : 0;
    const float* __restrict in = work.x[row < rows.end ? row : first];
    const auto average = [&](auto term) {
      float sum = 0;
      GRADUS_UNROLLED(4)
      for (index_t i = lane; i < length; i += Lanes) sum += term(in[i]);
      return sum_of_lanes<ThreadBlock, Lanes>(sum) / static_cast<float>(work.length);
    };
    const float mean = work.centre ? average([](float x) { return x; }) : 0;
    const float scale = 1 / std::sqrt(average([=](float x) { return (x - mean) * (x - mean); }) + work.epsilon);
    GRADUS_ROLLED
    for (index_t i = lane; i < length; i += 4 * Lanes) {
      std::array<float, 4> values{};
      GRADUS_UNROLLED()
      for (int k = 0; k < 4; ++k) {
        const index_t at = i + k * Lanes < length ? i + k * Lanes : i;
        values[k] = (in[at] - mean) * scale * work.weight[at] + (work.bias != nullptr ? work.bias[at] : 0);
      }
      GRADUS_UNROLLED()
      for (int k = 0; k < 4; ++k) {
        if (i + k * Lanes < length) work.out[row * length + i + k * Lanes] = values[k];
      }
    }
  }
}

/// A token's heads are many short rows, which go side by side.
template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const norm_kernel& work, row_range rows) {
  if (work.length <= 256) return normalise_rows<ThreadBlock, 16>(work, rows);
  normalise_rows<ThreadBlock, ThreadBlock::size>(work, rows);
}

inline footprint footprint_of(const activation_kernel& work) {
  return {work.rows,
          work.length,
          {writes(work.out, work.length, work.length), reads(work.x, work.length), reads(work.factor, work.length)}};
}

/// One row is a row for each element, so that several blocks can share it.
inline activation_kernel spread_out(const activation_kernel& work) {
  if (work.rows != 1) return work;
  return {work.length, 1, {work.x.data, 1}, {work.factor.data, 1}, work.out, work.function};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const activation_kernel& work, row_range rows) {
  for_each_cell<ThreadBlock>(
      rows, work.length, [&](index_t row, index_t i) { return work.value_at(row, i); },
      [&](index_t row, index_t i, float value) { work.out[row * work.length + i] = value; });
}

inline footprint footprint_of(const rotate_kernel& work) {
  const index_t length = work.heads * work.head_size;
  return {work.tokens,
          length,
          {writes(work.out, length, length), reads(work.x, length), reads(work.cosines, work.half, work.half),
           reads(work.sines, work.half, work.half)}};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const rotate_kernel& work, row_range tokens) {
  const index_t half = work.half;
  const index_t length = work.heads * work.head_size;
  for_each_cell<ThreadBlock>(
      tokens, length,
      [&](index_t token, std::uint32_t cell) {
        const float* in = work.x[token] + cell;
        const index_t i = cell % static_cast<std::uint32_t>(work.head_size);
        if (i >= 2 * half) return *in;
        const index_t angle = token * half + (i < half ? i : i - half);
        return *in * work.cosines[angle] + in[i < half ? half : -half] * (i < half ? -1.0F : 1.0F) * work.sines[angle];
      },
      [&](index_t token, index_t cell, float value) { work.out[token * length + cell] = value; });
}

/// The cache's blocks are left out. No kernel that can be fused reads them, and no tensor ever has their memory.
template <class T>
footprint footprint_of(const cache_write_kernel<T>& work) {
  const index_t length = work.cache.heads * work.cache.head_size;
  return {work.tokens.count,
          2 * length,
          {reads(work.keys, length), reads(work.values, length), reads(work.tokens.rows, 1, 1),
           reads(work.tokens.positions, 1, 1), reads(work.cache.blocks, 0, 1)}};
}

template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const cache_write_kernel<T>& work, row_range tokens) {
  const cache_view<T>& cache = work.cache;
  const auto padded = static_cast<std::uint32_t>(cache.padded_size());
  // Each head has a run of cells for its key, and then one for its value.
  for_each_cell<ThreadBlock>(
      tokens, cache.heads * 2 * padded,
      [&](index_t token, std::uint32_t cell) {
        const float* features = (cell / padded % 2 == 0 ? work.keys : work.values)[token];
        return cell % padded < cache.head_size ? features[cell / padded / 2 * cache.head_size + cell % padded] : 0;
      },
      [&](index_t token, std::uint32_t cell, float value) {
        const index_t position = work.tokens.positions[token];
        const index_t lane = position % block_length;
        const index_t i = cell % padded;
        T* keys = cache.keys(work.tokens.rows[token], cell / padded / 2, position / block_length);
        keys[cell / padded % 2 == 0 ? i * block_length + lane : (block_length + lane) * padded + i] =
            work.narrowed(value);
      });
}

}  // namespace gradus::detail
