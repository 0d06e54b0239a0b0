#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

#include <gradus/kernels/cpu/float_map.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/functions.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/float_map.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

template <class Function, class Out>
float_loop float_loop_for() {
  return with_isa([](auto isa) { return loop_for<Function, Out>(isa); });
}

/// Copies elements of 1, 2 or 4 bytes.
[[gnu::noinline]] inline void copy_strided(std::byte* to, index_t to_step, const std::byte* from, index_t from_step,
                                           index_t count, index_t bytes) {
  for (; count > 0; --count, to += to_step * bytes, from += from_step * bytes) {
    if (bytes == 4) {
      std::memcpy(to, from, 4);
    } else {
      to[0] = from[0];
      to[bytes - 1] = from[bytes - 1];
    }
  }
}

/// What is not whole vectors in a row goes through buffers, so that an element's place never changes its result.
GRADUS_DEFINITION void visit_floats(const void* erased, const strided_run& run) {
  constexpr index_t vector = 16;
  constexpr index_t room = 4 * vector;
  const float_map& work = *static_cast<const float_map*>(erased);
  std::byte* const out = static_cast<std::byte*>(work.out) + run.start[0] * work.out_bytes;
  float_span span{out, {}, {}, run.step[0] == 1 ? run.length / vector * vector : 0};
  for (std::size_t i = 0; i < 3; ++i) {
    const float_operand& operand = work.operands[i];
    span.operands[i] = static_cast<const std::byte*>(operand.data) + run.start[i + 1] * operand.stride_bytes;
    span.steps[i] = operand.stride_bytes == 0 ? 0 : run.step[i + 1];
    if (span.steps[i] != 0 && span.steps[i] != 1) span.count = 0;
  }
  if (span.count > 0) work.loop(span);

  for (index_t done = span.count; done < run.length; done += room) {
    const index_t count = std::min(room, run.length - done);
    std::array<std::array<std::byte, room * sizeof(float)>, 4> buffers;
    float_span buffered = span;
    buffered.out = buffers[3].data();
    buffered.count = round_up(count, vector);
    for (std::size_t i = 0; i < 3; ++i) {
      if (span.steps[i] == 0) continue;
      const index_t bytes = work.operands[i].stride_bytes;
      std::memset(buffers[i].data() + (buffered.count - vector) * bytes, 0, vector * sizeof(float));
      copy_strided(buffers[i].data(), 1, span.operands[i] + done * span.steps[i] * bytes, span.steps[i], count, bytes);
      buffered.operands[i] = buffers[i].data();
      buffered.steps[i] = 1;
    }
    work.loop(buffered);
    copy_strided(out + done * run.step[0] * work.out_bytes, run.step[0], buffered.out, 1, count, work.out_bytes);
  }
}

}  // namespace gradus::detail
