#pragma once

#include <limits>

#include <gradus/kernels/cpu/row_loops.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/row_loops.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

GRADUS_DEFINITION index_t simd_loops::best(const float* values, index_t count) {
  return with_isa([&](auto isa) { return best_in_row<1>(isa, values, count); });
}

GRADUS_DEFINITION index_t simd_loops::least(const float* values, index_t count) {
  return with_isa([&](auto isa) { return best_in_row<-1>(isa, values, count); });
}

GRADUS_DEFINITION double simd_loops::mass(const float* values, index_t count, float shift, float scale, float* terms) {
  return with_isa([&](auto isa) { return mass_of_row(isa, values, count, shift, scale, terms); });
}

GRADUS_DEFINITION void simd_loops::affine(const float* values, index_t count, float shift, float scale, float offset,
                                          float* out) {
  with_isa([&](auto isa) { affine_row(isa, values, count, shift, scale, offset, out); });
}

GRADUS_DEFINITION index_t simd_loops::keep(const float* values, const std::int32_t* ids, index_t first_id,
                                           index_t count, float floor, float* kept_values, std::int32_t* kept_ids) {
  return with_isa(
      [&](auto isa) { return keep_in_row(isa, values, ids, first_id, count, floor, kept_values, kept_ids); });
}

}  // namespace gradus::detail
