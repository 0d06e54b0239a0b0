#pragma once

// The entry points of every kernel, and the block of threads that they give it.

#include <type_traits>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include <gradus/kernels/gpu/row_loops.hpp>

namespace gradus::detail {

/// The one object of each type that a block's threads share. Its value is not initialised.
template <class T>
__device__ T& shared_object() {
  __shared__ T object;
  return object;
}

/// CUDA's `ThreadBlock`. Each call ends with a barrier after its last use of shared memory, so that the next call can
/// use that memory again.
template <int Size>
struct cuda_block {
  static constexpr index_t size = Size;

  __device__ static index_t rank() { return threadIdx.x; }
  __device__ static void wait() { __syncthreads(); }

  template <class T>
  __device__ static T& shared() {
    return shared_object<T>();
  }

  template <class T, class Join>
  [[gnu::noinline]] __device__ static T reduce(T mine, Join join) {
    using reduction = cub::BlockReduce<T, Size>;
    struct room {
      typename reduction::TempStorage cubs;
      T result;
    };
    room& common = shared<room>();
    const T joined = reduction(common.cubs).Reduce(mine, join);  // Only the first thread's is valid.
    if (rank() == 0) common.result = joined;
    wait();
    const T everyones = common.result;
    wait();
    return everyones;
  }

  template <class T>
  [[gnu::noinline]] __device__ static block_sums<T> scan(T mine) {
    using scanning = cub::BlockScan<T, Size, cub::BLOCK_SCAN_WARP_SCANS>;
    block_sums<T> sums{};
    scanning(shared<typename scanning::TempStorage>()).InclusiveSum(mine, sums.through_mine, sums.total);
    wait();
    return sums;
  }
};

template <class Kernel>
struct sized_kernel {
  Kernel work;
  index_t items;
};

/// What a launch runs: one kernel, or else one from the device's memory for each row of the grid.
template <class Kernel>
struct kernel_choice {
  sized_kernel<Kernel> one;
  const sized_kernel<Kernel>* many;

  __device__ const sized_kernel<Kernel>& mine() const { return many != nullptr ? many[blockIdx.y] : one; }
};

template <class Kernel>
concept sized_block = requires { Kernel::threads; };

/// Such kernels are the busy ones, so their arguments stay in constant memory.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, Kernel::resident_blocks)
    run_alone(const __grid_constant__ sized_kernel<Kernel> one) {
  GRADUS_ROLLED
  for (index_t item = blockIdx.x; item < one.items; item += gridDim.x)
    run_in_block(cuda_block<Kernel::threads>{}, one.work, item);
}

template <int Size, class Kernel>
__global__ void __launch_bounds__(Size, 1) run_in_blocks(const __grid_constant__ kernel_choice<Kernel> choice) {
  const sized_kernel<Kernel>& mine = choice.mine();
  GRADUS_ROLLED
  for (index_t item = blockIdx.x; item < mine.items; item += gridDim.x)
    run_in_block(cuda_block<Size>{}, mine.work, item);
}

/// Not `thrust::for_each`, which gives each thread its own copy of the kernel's arguments, up to 900 bytes of them.
template <class Kernel>
__global__ void run_in_threads(const __grid_constant__ kernel_choice<Kernel> choice) {
  // In registers a small kernel's arguments need not be read again after each store.
  std::conditional_t<sizeof(Kernel) <= 160, const sized_kernel<Kernel>, const sized_kernel<Kernel>&> mine =
      choice.mine();
  const index_t threads = index_t{gridDim.x} * blockDim.x;
  GRADUS_ROLLED
  for (index_t item = index_t{blockIdx.x} * blockDim.x + threadIdx.x; item < mine.items; item += threads)
    mine.work(item);
}

}  // namespace gradus::detail
