#pragma once

#include <concepts>

#include <gradus/kernels/portable/tensor/matmul.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

template <std::same_as<float> T>
void run_on_cpu(const matmul_kernel<T>& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/matmul.ipp>
#endif
