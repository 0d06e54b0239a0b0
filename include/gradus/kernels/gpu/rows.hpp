#pragma once

// An overload of `run_in_block` does one item of a kernel with a whole block of threads.

#include <concepts>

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

}  // namespace gradus::detail
