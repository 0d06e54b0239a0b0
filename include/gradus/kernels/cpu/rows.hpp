#pragma once

#include <cstring>

#include <gradus/kernels/cpu/row_loops.hpp>
#include <gradus/kernels/portable/tensor/rows.hpp>
#include <gradus/kernels/portable/tensor/sort.hpp>

namespace gradus::detail {

template <class Function>
void run_on_cpu(const reduce_kernel<Function, float>& work);

/// `any` and `all` look for the first element that decides.
template <class Function>
void run_on_cpu(const reduce_kernel<Function, bool>& work) {
  for (index_t row = 0; row < work.rows; ++row) {
    if (work.columns != 0 || work.length == 0) {
      work(row);
    } else {
      work.out[row] = work.start == (std::memchr(work.first_of(row), !work.start, work.length) == nullptr);
    }
  }
}

template <class T>
void run_on_cpu(const sort_keys_kernel<T>& work) {
  parallel_for(work.count, 1, [&](index_t begin, index_t end) {
    const sort_keys_kernel<T> own = work;
    GRADUS_SIMD_LOOP
    for (index_t item = begin; item < end; ++item) own(item);
  });
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/rows.ipp>
#endif
