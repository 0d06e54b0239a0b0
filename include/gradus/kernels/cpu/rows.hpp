#pragma once

#include <gradus/kernels/cpu/row_loops.hpp>
#include <gradus/kernels/portable/tensor/rows.hpp>

namespace gradus::detail {

template <class Function>
void run_on_cpu(const reduce_kernel<Function, float>& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/rows.ipp>
#endif
