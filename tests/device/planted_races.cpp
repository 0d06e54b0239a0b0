// Kernels that do race. They show that the threads of the mock let the sanitizer see both kinds.

#include <cuda_runtime.h>

#include "support/catch.hpp"

namespace {

void run_kernel(void (*kernel)(int*), unsigned blocks, unsigned threads) {
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  REQUIRE(cudaMalloc(&memory, 1024) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const cudaLaunchConfig_t shape{blocks, threads, stream};
  REQUIRE(cudaLaunchKernelEx(&shape, kernel, static_cast<int*>(memory)) == cudaSuccess);
  REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
}

}  // namespace

TEST_CASE("a thread reads what its neighbour writes, with no barrier between", "[.within_a_block]") {
  const auto kernel = [](int* cells) {
    __syncthreads();
    cells[threadIdx.x] = cells[threadIdx.x ^ 1U] + 1;
    __syncthreads();
  };
  run_kernel(kernel, 1, 128);
}

TEST_CASE("two blocks write one cell", "[.between_blocks]") {
  const auto kernel = [](int* cells) {
    __syncthreads();
    if (threadIdx.x == 0) cells[0] = static_cast<int>(blockIdx.x);
    __syncthreads();
  };
  run_kernel(kernel, 2, 128);
}
