#pragma once

#include <array>

#include <cuda_runtime.h>

#include <gradus/kernels/portable/functions.hpp>

namespace cub {

enum BlockScanAlgorithm { BLOCK_SCAN_WARP_SCANS };

template <class T, int Size, BlockScanAlgorithm>
struct BlockScan {
  struct TempStorage : std::array<T, Size> {};

  explicit BlockScan(TempStorage& room) : all(room) {}

  void InclusiveSum(T mine, T& through_mine, T& total) {
    all[threadIdx.x] = mine;
    __syncthreads();
    for (int i = 1; threadIdx.x == 0 && i < Size; ++i) all[i] = gradus::detail::functions::add{}(all[i - 1], all[i]);
    __syncthreads();
    through_mine = all[threadIdx.x];
    total = all.back();
  }

  TempStorage& all;
};

}  // namespace cub
