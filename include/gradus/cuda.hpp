#pragma once

// Makes `gpu<N>` work in every file of a program, whichever compiler built that file. Include it in one .cu file, and
// link gradus::cuda.

#if !defined(__CUDACC__)
#error "<gradus/cuda.hpp> holds the GPU's kernels: include it in a .cu file"
#elif !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "<gradus/cuda.hpp> needs nvcc's option --expt-relaxed-constexpr, which gradus::cuda gives"
#else
#include <gradus/kernels/gpu/cuda/backend.hpp>
#endif
