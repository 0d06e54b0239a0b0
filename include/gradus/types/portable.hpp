#pragma once

/// Marks a function that kernels call, on the host or on a GPU.
#if defined(__CUDACC__)
#define GRADUS_PORTABLE __host__ __device__
#else
#define GRADUS_PORTABLE
#endif

/// Stands before a loop that is not worth unrolling on a GPU, where that takes most of the time to compile.
#if defined(__CUDA_ARCH__)
#define GRADUS_ROLLED _Pragma("unroll 1")
#else
#define GRADUS_ROLLED
#endif

/// Stands before a loop that a GPU is to unroll, wholly or so many times. Only then can it keep an array that the loop
/// indexes in registers, or begin the loads of later rounds early.
#if defined(__CUDA_ARCH__)
#define GRADUS_UNROLLED(...) GRADUS_DEVICE_PRAGMA(unroll __VA_ARGS__)
#define GRADUS_DEVICE_PRAGMA(text) _Pragma(#text)
#else
#define GRADUS_UNROLLED(...)
#endif

/// Stands before a loop of the host whose rounds are independent. Clang vectorises those unasked, and warns when asked
/// in vain.
#if defined(_OPENMP) && !defined(__clang__)
#define GRADUS_SIMD_LOOP _Pragma("omp simd")
#else
#define GRADUS_SIMD_LOOP
#endif

#include <limits>

namespace gradus::detail {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// `std::bit_cast`, for device code too.
template <class To, class From>
GRADUS_PORTABLE constexpr To bits_as(const From& from) noexcept {
  return __builtin_bit_cast(To, from);
}

}  // namespace gradus::detail
