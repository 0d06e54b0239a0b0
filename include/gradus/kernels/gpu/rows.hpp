#pragma once

// An overload of `run_in_block` does one item of a kernel with a whole block of threads.

#include <concepts>
#include <cstdint>

#include <gradus/kernels/gpu/row_loops.hpp>
#include <gradus/kernels/portable/decoding/selection.hpp>
#include <gradus/kernels/portable/tensor/rows.hpp>

namespace gradus::detail {

template <class ThreadBlock, class Kernel>
  requires std::derived_from<Kernel, row_kernel<Kernel>>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const Kernel& work, index_t row) {
  work.template run<block_loops<ThreadBlock>>(row);
}

template <class ThreadBlock>
GRADUS_PORTABLE void find_gumbel_max(block_loops<ThreadBlock> /*loops*/, gumbel_max& state) {
  for (index_t i = ThreadBlock::rank(); i < state.row.count; i += ThreadBlock::size) state.consider(i);
  state.leader = ThreadBlock::reduce(contender<double>{state.lead, state.leader}, better_contender{}).position;
}

/// A bitonic network in which every comparison points the same way, so that the row can end anywhere.
template <class ThreadBlock, class T>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const order_kernel<T>& work, index_t row) {
  const index_t length = work.length;
  std::int32_t* order = work.order + row * length;
  const by_value<T> before{work.values + row * length, work.descending};
  const auto compare_across = [&](index_t flipped_bits) {
    block_loops<ThreadBlock>::each(length, [&](index_t i) {
      const index_t j = i ^ flipped_bits;
      if (j <= i || j >= length || !before(order[j], order[i])) return;
      const std::int32_t first = order[j];
      order[j] = order[i];
      order[i] = first;
    });
  };
  block_loops<ThreadBlock>::each(length, [&](index_t i) { order[i] = static_cast<std::int32_t>(i); });
  for (index_t sorted = 1; sorted < length; sorted *= 2) {
    compare_across(2 * sorted - 1);
    for (index_t distance = sorted / 2; distance > 0; distance /= 2) compare_across(distance);
  }
}

}  // namespace gradus::detail
