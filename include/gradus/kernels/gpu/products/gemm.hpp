#pragma once

// A matmul in the terms of BLAS, whose matrices are column-major. A row-major matrix read that way is its transpose, so
// out = a * b is asked for as outᵀ = bᵀ * aᵀ.

#include <algorithm>
#include <limits>

#include <gradus/kernels/portable/tensor/matmul.hpp>

namespace gradus::detail {

/// For each of `count` matrices: C[m, n] = op(A)[m, k] * B[k, n]. The leading dimensions of B and C are k and m.
template <class T, class Out>
struct gemm_call {
  bool transpose_a;
  int m, n, k;
  const T* a;
  int lda;
  index_t a_stride;
  const T* b;
  index_t b_stride;
  Out* c;
  int count;
};

/// Gives `run` the calls that do a matmul, or says that BLAS cannot: its sizes are ints, and the rows or the columns of
/// a matrix must be contiguous and apart.
template <class T, class Out, class Run>
bool as_gemm_calls(const matmul_kernel<T, Out>& work, const Run& run) {
  const auto leading_dimension = [](index_t inner, index_t inner_stride, index_t outer, index_t outer_stride) {
    if (inner > 1 && inner_stride != 1) return index_t{0};
    return outer == 1 ? inner : outer_stride >= inner ? outer_stride : 0;
  };
  const index_t by_row = leading_dimension(work.columns, work.b_column_stride, work.depth, work.b_depth_stride);
  const index_t by_column = leading_dimension(work.depth, work.b_depth_stride, work.columns, work.b_column_stride);
  const index_t lda = by_row > 0 ? by_row : by_column;

  const index_t count = work.batch.sizes.back();
  const index_t a_stride = work.batch.strides[1].back();
  const index_t b_stride = work.batch.strides[0].back();
  if (lda == 0 || work.depth == 0 || a_stride < 0 ||
      std::max({lda, work.rows, work.depth, work.columns, count}) > std::numeric_limits<int>::max()) {
    return false;
  }
  for (index_t first = 0; first < element_count(work.batch.sizes); first += count) {
    const auto [a_offset, b_offset] = work.batch.offsets(first);
    run(gemm_call<T, Out>{by_row == 0, static_cast<int>(work.columns), static_cast<int>(work.rows),
                          static_cast<int>(work.depth), work.b + b_offset, static_cast<int>(lda), a_stride,
                          work.a + a_offset, b_stride, work.out + first * work.rows * work.columns,
                          static_cast<int>(count)});
  }
  return true;
}

}  // namespace gradus::detail
