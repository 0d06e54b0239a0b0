#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <utility>

#include <gradus/kernels/cpu/float_map.ipp>
#include <gradus/kernels/cpu/rows.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>

namespace gradus::detail {

inline constexpr int summed_side_by_side = 32;

}  // namespace gradus::detail

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/reductions.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

template <class Function>
float reduced_row(const reduce_kernel<Function, float>& work, const float* values) {
  if constexpr (std::same_as<Function, functions::add>) {
    const index_t whole = work.length / summed_side_by_side * summed_side_by_side;
    double total = whole == 0 ? 0 : with_isa([&](auto isa) { return sum_of_row(isa, values, whole); });
    for (index_t i = whole; i < work.length; ++i) total += values[i];
    return static_cast<float>(total / work.divisor);
  } else if constexpr (std::same_as<Function, functions::maximum>) {
    return values[simd_loops::best(values, work.length)];
  } else {
    return values[simd_loops::least(values, work.length)];
  }
}

template <class Function>
void run_on_cpu(const reduce_kernel<Function, float>& work) {
  parallel_for(work.rows, work.length, [&](index_t item, index_t end) {
    if (work.columns == 0) {
      for (; item < end; ++item) work.out[item] = reduced_row(work, work.first_of(item));
    }
    while (item < end) {
      const index_t wanted = std::min(end - item, work.columns - item % work.columns);
      const index_t done = with_isa([&](auto isa) {
        return wanted < 16 ? 0 : reduce_columns(isa, work, work.first_of(item), wanted, work.out + item);
      });
      if (done == 0) work(item++);
      item += done;
    }
  });
}

}  // namespace gradus::detail
