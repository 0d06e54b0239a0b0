#pragma once

#include <concepts>

#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/portable/row_loops.hpp>
#include <gradus/runtime/launch.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/row_loops.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Rows of other types than float fall back on the plain loops.
struct simd_loops : plain_loops {
  using plain_loops::affine;
  using plain_loops::best;
  using plain_loops::mass;

  static index_t best(const float* values, index_t count) {
    return with_isa([&](auto isa) { return best_in_row(isa, values, count); });
  }

  static double mass(const float* values, index_t count, float shift, float scale, float* terms) {
    return with_isa([&](auto isa) { return mass_of_row(isa, values, count, shift, scale, terms); });
  }

  static void affine(const float* values, index_t count, float shift, float scale, float offset, float* out) {
    with_isa([&](auto isa) { affine_row(isa, values, count, shift, scale, offset, out); });
  }

  static index_t keep(const float* values, const std::int32_t* ids, index_t first_id, index_t count, float floor,
                      float* kept_values, std::int32_t* kept_ids) {
    return with_isa(
        [&](auto isa) { return keep_in_row(isa, values, ids, first_id, count, floor, kept_values, kept_ids); });
  }
};

template <class Kernel>
  requires std::derived_from<Kernel, row_kernel<Kernel>>
void run_on_cpu(const Kernel& work) {
  parallel_for(work.rows, work.length, [&](index_t begin, index_t end) {
    for (index_t row = begin; row < end; ++row) work.template run<simd_loops>(row);
  });
}

}  // namespace gradus::detail
