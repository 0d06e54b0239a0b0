#pragma once

#include <gradus/kernels/cpu/row_loops.hpp>
#include <gradus/kernels/portable/decoding/selection.hpp>

namespace gradus::detail {

void find_gumbel_max(simd_loops loops, gumbel_max& state);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/selection.ipp>
#endif
