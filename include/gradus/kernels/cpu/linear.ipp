#pragma once

#include <gradus/kernels/cpu/linear.hpp>
#include <gradus/kernels/cpu/tile_inputs.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

[[gnu::noinline]] inline void multiply_in_parallel(tiled_product product, const float* x) {
  storage prepared;
  if (!product.reads_rows_as_they_are) {
    prepared = storage(cpu::id, product.rows * product.row_bytes);
    product.x = prepared.data();
    parallel_for(product.rows, product.inputs, [&](index_t begin, index_t end) {
      for (index_t row = begin; row < end; ++row)
        product.prepare_row(product, x + row * product.inputs, prepared.data() + row * product.row_bytes);
    });
  }
  parallel_for(divide_up(product.outputs, pair_width), product.inputs * (8 + 2 * product.rows),
               [&](index_t begin, index_t end) { multiply_pairs(product, product.outputs, begin, end); });
}

template <class T, int Depth>
void run_on_cpu(const linear_kernel<float_block<T, Depth>>& work) {
  multiply_in_parallel(tiled(work), work.x);
}

template <int Bits>
void run_on_cpu(const linear_kernel<integer_block<Bits>>& work) {
  multiply_in_parallel(tiled(work), work.x);
}

}  // namespace gradus::detail
