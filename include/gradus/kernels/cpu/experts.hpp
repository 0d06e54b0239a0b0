#pragma once

#include <gradus/kernels/portable/layers/experts.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

template <class Block>
void run_on_cpu(const expert_kernel<packed_matrix<Block>>& work);

void run_on_cpu(const mix_kernel& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/experts.ipp>
#endif
