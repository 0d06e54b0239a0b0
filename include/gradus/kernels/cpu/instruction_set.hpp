#pragma once

#include <string_view>

namespace gradus {

/// The instruction set that the `cpu` kernels use: "avx512", "avx2", "dotprod" or "baseline". AVX-VNNI
/// counts as "avx2".
std::string_view instruction_set();

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/instruction_set.ipp>
#endif
