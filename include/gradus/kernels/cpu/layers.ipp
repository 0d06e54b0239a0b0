#pragma once

#include <cmath>

#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/layers.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

GRADUS_DEFINITION void run_on_cpu(const norm_kernel& work) {
  parallel_for(work.rows, work.length, [&](index_t begin, index_t end) {
    with_isa([&](auto isa) {
      for (index_t row = begin; row < end; ++row) normalise_row(isa, work, row);
    });
  });
}

GRADUS_DEFINITION void run_on_cpu(const activation_kernel& work) {
  parallel_for(work.rows, 2 * work.length, [&](index_t begin, index_t end) {
    with_isa([&](auto isa) {
      for (index_t row = begin; row < end; ++row) activate_row(isa, work, row);
    });
  });
}

GRADUS_DEFINITION void run_on_cpu(const rotate_kernel& work) {
  parallel_for(work.tokens, work.heads * work.head_size / 2, [&](index_t begin, index_t end) {
    with_isa([&](auto isa) {
      for (index_t token = begin; token < end; ++token) rotate_token(isa, work, token);
    });
  });
}

}  // namespace gradus::detail
