#pragma once

// As in CUB, only the first thread gets the result, and the storage needs a barrier before it is used again.

#include <array>

#include <cuda_runtime.h>

namespace cub {

template <class T, int Size>
struct BlockReduce {
  using TempStorage = std::array<T, Size>;

  explicit BlockReduce(TempStorage& room) : all(room) {}

  template <class Join>
  T Reduce(T mine, Join join) {
    all[threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.x != 0) return T{};
    for (int apart = 1; apart < Size; apart *= 2) {
      for (int i = 0; i + apart < Size; i += 2 * apart) all[i] = join(all[i], all[i + apart]);
    }
    return all[0];
  }

  TempStorage& all;
};

}  // namespace cub
