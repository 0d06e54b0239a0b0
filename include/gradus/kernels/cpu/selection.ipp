#pragma once

#include <gradus/kernels/cpu/selection.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/gumbel_max.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

GRADUS_DEFINITION void find_gumbel_max(simd_loops /*loops*/, gumbel_max& state) {
  with_isa([&](auto isa) { find_gumbel_max(isa, state); });
}

}  // namespace gradus::detail
