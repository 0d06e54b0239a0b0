#pragma once

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/portable/tensor/strided.hpp>

namespace gradus::detail {

/// For each matrix of `batch`: out[rows, columns] = a[rows, depth] * b[depth, columns]. The matrices of `a` and `out`
/// are contiguous.
template <class T, class Out = T>
struct matmul_kernel {
  const T* a;
  const T* b;
  Out* out;
  strided_walk<2> batch;
  index_t rows, depth, columns;
  index_t b_depth_stride, b_column_stride;

  [[nodiscard]] index_t size() const { return element_count(batch.sizes) * rows * columns; }
  [[nodiscard]] index_t cost() const { return 4 * depth; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const auto [a_offset, b_offset] = batch.offsets(item / (rows * columns));
    const T* row = a + a_offset + item / columns % rows * depth;
    const T* column = b + b_offset + item % columns * b_column_stride;
    arithmetic_t<T> sum = 0;
    for (index_t i = 0; i < depth; ++i) {
      sum = functions::add{}(
          sum, functions::multiply{}(arithmetic_t<T>(row[i]), arithmetic_t<T>(column[i * b_depth_stride])));
    }
    out[item] = Out(sum);
  }
};

}  // namespace gradus::detail
