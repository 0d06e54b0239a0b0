#pragma once

#include <gradus/kernels/cpu/passes.hpp>
#include <gradus/kernels/portable/selection.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/race.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

inline void run_race(simd_passes /*passes*/, race& state) {
  with_isa([&](auto isa) { run_race(isa, state); });
}

}  // namespace gradus::detail
