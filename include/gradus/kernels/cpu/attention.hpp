#pragma once

#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

/// For a cache of float, f16 or fp8.
template <class T>
void run_on_cpu(const attention_kernel<T>& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/attention.ipp>
#endif
