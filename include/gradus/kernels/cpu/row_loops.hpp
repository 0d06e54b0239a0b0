#pragma once

#include <concepts>

#include <gradus/kernels/portable/row_loops.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

/// Rows of other types than float fall back on the plain loops.
struct simd_loops : plain_loops {
  using plain_loops::affine;
  using plain_loops::best;
  using plain_loops::least;
  using plain_loops::mass;

  static index_t best(const float* values, index_t count);

  static index_t least(const float* values, index_t count);

  static double mass(const float* values, index_t count, float shift, float scale, float* terms);

  static void affine(const float* values, index_t count, float shift, float scale, float offset, float* out);

  static index_t keep(const float* values, const std::int32_t* ids, index_t first_id, index_t count, float floor,
                      float* kept_values, std::int32_t* kept_ids);
};

template <class Kernel>
  requires std::derived_from<Kernel, row_kernel<Kernel>>
void run_on_cpu(const Kernel& work) {
  parallel_for(work.rows, work.length, [&](index_t begin, index_t end) {
    for (index_t row = begin; row < end; ++row) work.template run<simd_loops>(row);
  });
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/row_loops.ipp>
#endif
