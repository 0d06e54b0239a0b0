#pragma once

// The part of CUDA's runtime that gradus uses, for a host compiler. The numbers are CUDA 13's.

#include <cstddef>
#include <functional>
#include <string_view>

inline constexpr int CUDART_VERSION = 13000;

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __syncthreads mock::wait_for_block
// NOLINTEND(bugprone-reserved-identifier)

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorStubLibrary = 34,
  cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorIllegalState = 401,
  cudaErrorIllegalAddress = 700,
  cudaErrorStreamCaptureUnsupported = 900,
  cudaErrorStreamCaptureInvalidated = 901,
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2, cudaMemcpyDeviceToDevice = 3 };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed = 2 };
enum cudaDataType { CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_R_16F = 2, CUDA_R_16BF = 14 };
inline constexpr unsigned cudaStreamNonBlocking = 1;

using cudaStream_t = struct CUstream_st*;
using cudaGraph_t = struct CUgraph_st*;
using cudaGraphExec_t = struct CUgraphExec_st*;

struct dim3 {
  unsigned x, y, z = 1;

  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
};

extern constinit thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

cudaError_t cudaGetLastError();
const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaMalloc(void** data, std::size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaMallocHost(void** data, std::size_t bytes);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long flags);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready);
cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream);

namespace mock {

cudaError_t launch(const cudaLaunchConfig_t& shape, std::string_view name, void (*entry)(const void*),
                   const void* argument, std::size_t bytes);

/// For CUB: work on the host that stands for a kernel.
cudaError_t launch(cudaStream_t stream, std::string_view name, std::function<void()> work);

// For the thread of a kernel that calls them.
void wait_for_block();
void* shared_memory(const std::size_t& offset, std::size_t bytes);

/// Gives each type of shared object its own place.
std::size_t reserve_shared_memory(std::size_t bytes);
inline constexpr std::size_t shared_memory_bytes = std::size_t{1} << 20U;

template <class T>
inline const std::size_t shared_offset = reserve_shared_memory(sizeof(T));

}  // namespace mock

template <class Argument>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* shape, void (*entry)(Argument), const Argument& argument) {
  struct call {
    void (*entry)(Argument);
    Argument argument;
  };
  const call both{entry, argument};
  const auto enter = [](const void* erased) {
    static_cast<const call*>(erased)->entry(static_cast<const call*>(erased)->argument);
  };
  return mock::launch(*shape, __PRETTY_FUNCTION__, enter, &both, sizeof both);
}

namespace gradus::detail {

/// No macro could give a variable to each block, so this takes the place of the function that declares them all. The
/// constraint makes it the better match.
template <class T>
  requires true
T& shared_object() {
  return *static_cast<T*>(mock::shared_memory(mock::shared_offset<T>, sizeof(T)));
}

}  // namespace gradus::detail
