#pragma once

#include <gradus/kernels/portable/layers/recurrent.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

void run_on_cpu(const convolution_kernel& work);
void run_on_cpu(const delta_rule_kernel& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/recurrent.ipp>
#endif
