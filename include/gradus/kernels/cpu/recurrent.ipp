#pragma once

#include <algorithm>
#include <vector>

#include <gradus/kernels/cpu/recurrent.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/recurrent.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

/// Calls `advance(token, part)` for the tokens of each row in order. Threads share out the rows and their parts.
inline void for_each_run(const recurrent_view& state, index_t parts, index_t cost,
                         task_reference<index_t, index_t> advance) {
  std::vector<index_t> starts{0};
  while (starts.back() < state.tokens.count) starts.push_back(state.end_of_run(starts.back()));
  const index_t rows = std::ssize(starts) - 1;
  parallel_for(rows * parts, cost * state.tokens.count / std::max<index_t>(rows, 1), [&](index_t begin, index_t end) {
    for (index_t i = begin; i < end; ++i) {
      for (index_t token = starts[i % rows]; token < starts[i % rows + 1]; ++token) advance(token, i / rows);
    }
  });
}

GRADUS_DEFINITION void run_on_cpu(const convolution_kernel& work) {
  constexpr index_t run = 512;
  for_each_run(work.state, divide_up(work.channels, run), run * work.width / 4, [&](index_t token, index_t part) {
    with_isa([&](auto isa) { convolve(isa, work, token, part * run, std::min(work.channels, (part + 1) * run)); });
  });
}

GRADUS_DEFINITION void run_on_cpu(const delta_rule_kernel& work) {
  for_each_run(work.state, work.heads, work.key_size * work.value_size / 4, [&](index_t token, index_t head) {
    with_isa([&](auto isa) { apply_delta_rule(isa, work, token, head); });
  });
}

}  // namespace gradus::detail
