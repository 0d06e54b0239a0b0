#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include <cuda_runtime.h>

namespace cub {

template <class T>
struct DoubleBuffer {
  std::array<T*, 2> buffers;
  int selector = 0;

  DoubleBuffer(T* current, T* alternate) : buffers{current, alternate} {}
  T* Current() { return buffers[selector]; }
};

struct DeviceSegmentedRadixSort {
  /// Stable. CUB may leave the results in either buffer, so this takes the other one.
  template <class Key, class Value, class Offsets>
  static cudaError_t SortPairs(void* /*room*/, std::size_t& /*room_bytes*/, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, int count, int segments, Offsets begins, Offsets ends,
                               int first_bit, int end_bit, cudaStream_t stream) {
    if (first_bit != 0 || end_bit != 8 * sizeof(Key) || ends[segments - 1] > count) return cudaErrorInvalidValue;
    const auto sort = [=, keys = keys.buffers, values = values.buffers] {
      std::vector<int> order(static_cast<std::size_t>(count));
      std::iota(order.begin(), order.end(), 0);
      for (int i = 0; i < segments; ++i) {
        std::sort(order.begin() + begins[i], order.begin() + ends[i],
                  [&](int a, int b) { return std::pair{keys[0][a], a} < std::pair{keys[0][b], b}; });
      }
      for (int i = 0; i < count; ++i) {
        keys[1][i] = keys[0][order[i]];
        values[1][i] = values[0][order[i]];
      }
    };
    keys.selector = values.selector = 1;
    return mock::launch(stream, "cub::DeviceSegmentedRadixSort", sort);
  }
};

}  // namespace cub
