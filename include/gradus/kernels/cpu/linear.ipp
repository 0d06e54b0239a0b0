#pragma once

#include <gradus/kernels/cpu/linear.hpp>
#include <gradus/kernels/cpu/tile_inputs.hpp>

namespace gradus::detail {

template <class Block>
void multiply_in_parallel(const linear_kernel<Block>& work) {
  with_tile_inputs(work, [&](const tiled_product& product) {
    parallel_for(work.weights.pairs(), work.weights.inputs * (8 + 2 * work.rows),
                 [&](index_t begin, index_t end) { multiply_pairs(product, product.outputs, begin, end); });
  });
}

template <class T, int Depth>
void run_on_cpu(const linear_kernel<float_block<T, Depth>>& work) {
  multiply_in_parallel(work);
}

template <int Bits, int Depth>
void run_on_cpu(const linear_kernel<integer_block<Bits, Depth>>& work) {
  multiply_in_parallel(work);
}

}  // namespace gradus::detail
