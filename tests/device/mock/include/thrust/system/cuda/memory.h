#pragma once

// Thrust's allocator for CUDA, which turns every error of cudaMalloc into bad_alloc.

#include <cstddef>
#include <new>
#include <stdexcept>

#include <cuda_runtime.h>

namespace thrust::cuda {

template <class T>
struct allocator {
  struct pointer {
    T* data;

    explicit pointer(T* first) : data(first) {}
    [[nodiscard]] T* get() const { return data; }
  };

  pointer allocate(std::size_t count) {
    void* data = nullptr;
    if (cudaMalloc(&data, count * sizeof(T)) == cudaSuccess) return pointer(static_cast<T*>(data));
    cudaGetLastError();
    throw std::bad_alloc();
  }

  void deallocate(pointer first, std::size_t /*count*/) {
    if (cudaFree(first.get()) != cudaSuccess) throw std::runtime_error("cudaFree failed");
  }
};

}  // namespace thrust::cuda
