#pragma once

#include <algorithm>
#include <numeric>

#include <gradus/kernels/cpu/row_loops.hpp>
#include <gradus/kernels/portable/tensor/rows.hpp>

namespace gradus::detail {

/// Sorts only as much as is wanted.
template <class T>
void run_on_cpu(const order_kernel<T>& work) {
  parallel_for(work.rows, 8 * work.length, [&](index_t begin, index_t end) {
    for (index_t row = begin; row < end; ++row) {
      std::int32_t* first = work.order + row * work.length;
      std::iota(first, first + work.length, 0);
      std::partial_sort(first, first + work.wanted, first + work.length,
                        by_value<T>{work.values + row * work.length, work.descending});
    }
  });
}

}  // namespace gradus::detail
