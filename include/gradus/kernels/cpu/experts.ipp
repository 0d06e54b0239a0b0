#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <gradus/kernels/cpu/experts.hpp>
#include <gradus/kernels/cpu/tile_inputs.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/experts.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Gathers the slots of each chosen expert, so that its weights are read once for them all. `any` is the product with
/// any one expert.
[[gnu::noinline]] inline void multiply_by_expert(const expert_task& work, const tiled_product& any) {
  std::vector<index_t> firsts(static_cast<std::size_t>(work.experts + 1));
  for (index_t slot = 0; slot < work.slots; ++slot) ++firsts[work.ids[slot] + 1];
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::vector<index_t> slots(static_cast<std::size_t>(work.slots));
  std::vector<index_t> next = firsts;
  for (index_t slot = 0; slot < work.slots; ++slot) slots[next[work.ids[slot]]++] = slot;
  std::vector<index_t> chosen;
  for (index_t expert = 0; expert < work.experts; ++expert) {
    if (firsts[expert] < firsts[expert + 1]) chosen.push_back(expert);
  }

  const storage x(cpu::id, work.slots * any.row_bytes);
  parallel_for(work.slots, work.inputs, [&](index_t begin, index_t end) {
    tiled_product part = any;
    for (index_t i = begin; i < end; ++i) {
      part.weights = work.matrices[work.ids[slots[i]]];
      part.prepare_row(part, work.x + slots[i] / work.slots_per_row * work.inputs, x.data() + i * any.row_bytes);
    }
  });
  const storage sorted = storage_for<float>(cpu::id, work.slots * work.outputs);
  const index_t pairs = divide_up(work.outputs, pair_width);
  const index_t cost = work.inputs * (8 + 2 * work.slots / std::ssize(chosen));
  parallel_for(std::ssize(chosen) * pairs, cost, [&](index_t begin, index_t end) {
    for (index_t place = begin / pairs; place * pairs < end; ++place) {
      const index_t expert = chosen[place];
      tiled_product part = any;
      part.rows = firsts[expert + 1] - firsts[expert];
      part.x = x.data() + firsts[expert] * any.row_bytes;
      part.weights = work.matrices[expert];
      part.bias = work.bias != nullptr ? work.bias + expert * work.outputs : nullptr;
      part.out = sorted.data<float>() + firsts[expert] * work.outputs;
      multiply_pairs(part, work.outputs, std::max<index_t>(begin - place * pairs, 0),
                     std::min(end - place * pairs, pairs));
    }
  });
  parallel_for(work.slots, work.outputs / 4, [&](index_t begin, index_t end) {
    for (index_t i = begin; i < end; ++i)
      std::copy_n(sorted.data<float>() + i * work.outputs, work.outputs, work.out + slots[i] * work.outputs);
  });
}

template <class Block>
void run_on_cpu(const expert_kernel<packed_matrix<Block>>& work) {
  if (work.slots == 0) return;
  multiply_by_expert(work, tiled(linear_kernel<Block>{work.x, work.matrix(0), nullptr, nullptr, 0, work.activations}));
}

GRADUS_DEFINITION void run_on_cpu(const mix_kernel& work) {
  parallel_for(work.tokens, work.chosen * work.length / 4, [&](index_t begin, index_t end) {
    with_isa([&](auto isa) {
      for (index_t token = begin; token < end; ++token) mix_slots(isa, work, token);
    });
  });
}

}  // namespace gradus::detail
