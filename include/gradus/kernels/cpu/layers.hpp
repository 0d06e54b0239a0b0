#pragma once

#include <gradus/kernels/portable/layers/layers.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

void run_on_cpu(const norm_kernel& work);
void run_on_cpu(const activation_kernel& work);
void run_on_cpu(const rotate_kernel& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/layers.ipp>
#endif
