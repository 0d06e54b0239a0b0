#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <limits>

#include <gradus/kernels/cpu/float_map.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/functions.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

namespace gradus::detail {

template <class Function>
void map_floats(const float_span& span) {
  with_isa([&](auto isa) { map_span<Function>(isa, span); });
}

/// What is not whole vectors in a row goes through buffers, so that an element's place never changes its result.
GRADUS_DEFINITION void visit_floats(const void* erased, const strided_run& run) {
  constexpr index_t vector = 16;
  constexpr index_t room = 4 * vector;
  const float_map& work = *static_cast<const float_map*>(erased);
  float* out = work.out + run.start[0];
  std::array<std::array<float, room>, 3> buffers;
  std::array<const float*, 2> first;
  std::array<index_t, 2> step;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto [data, is_scalar] = work.operands[i];
    step[i] = is_scalar ? 0 : run.step[i + 1];
    first[i] = is_scalar ? data : data + run.start[i + 1];
    std::fill_n(buffers[i].begin(), vector, *first[i]);
  }

  index_t done = 0;
  if ((step[0] | step[1] | 1) == 1) {
    done = run.length / vector * vector;
    work.map({out, step[0] == 1 ? first[0] : buffers[0].data(), step[1] == 1 ? first[1] : buffers[1].data(), step[0],
              step[1], done});
  }
  for (; done < run.length; done += room) {
    const index_t count = std::min(room, run.length - done);
    const index_t padded = round_up(count, vector);
    for (std::size_t i = 0; i < 2; ++i) {
      for (index_t j = 0; j < padded; ++j) buffers[i][j] = first[i][(done + std::min(j, count - 1)) * step[i]];
    }
    work.map({buffers[2].data(), buffers[0].data(), buffers[1].data(), 1, 1, padded});
    std::copy_n(buffers[2].begin(), count, out + done);
  }
}

}  // namespace gradus::detail
