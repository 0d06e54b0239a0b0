#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include <gradus/kernels/gpu/row_loops.hpp>

namespace gradus::detail {

/// CUDA's `ThreadBlock`. Each call ends with a barrier after its last use of shared memory, or begins with one,
/// so that the next call can use that memory again.
template <int Size>
struct cuda_block {
  static constexpr index_t size = Size;

  __device__ static index_t rank() { return threadIdx.x; }
  __device__ static void wait() { __syncthreads(); }

  template <class T, class Join>
  __device__ __noinline__ static T reduce(T mine, Join join) {
    using reduction = cub::BlockReduce<T, Size>;
    __shared__ typename reduction::TempStorage room;
    __shared__ T result;
    const T joined = reduction(room).Reduce(mine, join);  // Only the first thread's is valid.
    if (rank() == 0) result = joined;
    wait();
    const T everyones = result;
    wait();
    return everyones;
  }

  template <class T>
  __device__ __noinline__ static block_sums<T> scan(T mine) {
    using scanning = cub::BlockScan<T, Size, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename scanning::TempStorage room;
    block_sums<T> sums{};
    scanning(room).InclusiveSum(mine, sums.through_mine, sums.total);
    wait();
    return sums;
  }

  template <class T>
  __device__ static const T* share(T mine) {
    __shared__ T all[Size];
    wait();
    all[rank()] = mine;
    wait();
    return all;
  }
};

template <int Size, class Kernel>
__global__ void __launch_bounds__(Size) run_in_blocks(const __grid_constant__ Kernel work, index_t items) {
  GRADUS_ROLLED
  for (index_t item = blockIdx.x; item < items; item += gridDim.x) run_in_block(cuda_block<Size>{}, work, item);
}

/// Not `thrust::for_each`, which gives each thread its own copy of the kernel's arguments, up to 900 bytes of them.
template <class Kernel>
__global__ void run_in_threads(const __grid_constant__ Kernel work, index_t items) {
  const index_t threads = index_t{gridDim.x} * blockDim.x;
  GRADUS_ROLLED
  for (index_t item = index_t{blockIdx.x} * blockDim.x + threadIdx.x; item < items; item += threads) work(item);
}

}  // namespace gradus::detail
