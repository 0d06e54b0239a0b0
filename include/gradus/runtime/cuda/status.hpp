#pragma once

#include <memory>
#include <string_view>
#include <type_traits>

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <gradus/types/device.hpp>

namespace gradus::detail {

inline bool lacks_memory(cudaError_t status) { return status == cudaErrorMemoryAllocation; }
inline bool lacks_memory(cublasStatus_t status) { return status == CUBLAS_STATUS_ALLOC_FAILED; }

inline void check(device_id device, std::string_view call, cudaError_t status) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Else the program's next check would take this error for its own.
  if (lacks_memory(status)) fail(failure_code::limit_exceeded, device, ": out of memory in ", call);
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      fail(failure_code::device_unavailable, device, ": there is no NVIDIA driver, or it is too old for CUDA ",
           CUDART_VERSION / 1000);
    case cudaErrorNoDevice: fail(failure_code::device_unavailable, device, ": no such device; the driver sees no GPU");
    case cudaErrorNoKernelImageForDevice:
      fail(failure_code::device_unavailable, device, ": this program was not compiled for the GPU's architecture");
    default:
      fail(failure_code::device_unavailable, device, ": ", call, " failed with ", cudaGetErrorName(status), ": ",
           cudaGetErrorString(status));
  }
}

inline void check(device_id device, std::string_view call, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (lacks_memory(status)) fail(failure_code::limit_exceeded, device, ": out of memory in ", call);
  fail(failure_code::device_unavailable, device, ": ", call, " failed with ", cublasGetStatusName(status));
}

/// Where nothing can be thrown. An error that has ruined the context comes back from the next call.
template <class Status>
void disregard(Status status) noexcept {
  if (status != Status{}) static_cast<void>(cudaGetLastError());
}

template <auto Destroy>
struct destroyed_by {
  void operator()(auto* handle) const noexcept { disregard(Destroy(handle)); }
};

template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, destroyed_by<Destroy>>;

}  // namespace gradus::detail
