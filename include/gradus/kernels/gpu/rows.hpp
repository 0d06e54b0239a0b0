#pragma once

// An overload of `run_in_block` does one item of a kernel with a whole block of threads.

#include <cmath>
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

/// A candidate's noisy score in float, to within about a millionth of its size, or of 1.
GRADUS_PORTABLE inline float rough_noisy_score(const gumbel_max& state, index_t i) {
  auto bits = static_cast<std::uint32_t>(state.row.id(i));
  state.key.mix(bits);
  const bool is_low = bits < 0x8000'0000U;
  const float from_end = (static_cast<float>(is_low ? bits : ~bits) + 0.5F) * 0x1p-32F;
  const float exponential = is_low ? -std::log1p(-from_end) : -std::log(from_end);
  return state.row.values[i] / static_cast<float>(state.temperature) - std::log(exponential);
}

/// Most GPUs are dozens of times as slow in double, so that is only for the few that come near the lead in float.
template <class ThreadBlock>
GRADUS_PORTABLE void find_gumbel_max(block_loops<ThreadBlock> /*loops*/, gumbel_max& state) {
  float my_best = -infinity;
  for (index_t i = ThreadBlock::rank(); i < state.row.count; i += ThreadBlock::size)
    my_best = functions::maximum{}(my_best, rough_noisy_score(state, i));
  const float best = ThreadBlock::reduce(my_best, functions::maximum{});
  const float floor = best - 1e-3F - 1e-5F * std::fabs(best);
  GRADUS_ROLLED
  for (index_t i = ThreadBlock::rank(); !(my_best < floor) && i < state.row.count; i += ThreadBlock::size) {
    if (!(rough_noisy_score(state, i) < floor)) state.consider(i);
  }
  state.leader = ThreadBlock::reduce(contender<double>{state.lead, state.leader}, better_contender{}).position;
}

}  // namespace gradus::detail
