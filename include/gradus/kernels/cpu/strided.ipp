#pragma once

#include <algorithm>
#include <cstddef>

#include <gradus/kernels/cpu/strided.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void for_each_run(const extents& sizes, const extents* strides, std::size_t count, index_t cost,
                                    const void* body, void (*visit)(const void*, const strided_run&)) {
  parallel_for(element_count(sizes), cost, [&](index_t begin, index_t end) {
    strided_run run{{}, {}, 0, true};
    for (std::size_t i = 0; i < count; ++i) run.dense &= (run.step[i] = strides[i].back()) == 1;
    for (; begin < end; begin += run.length) {
      run.start = {};
      index_t rest = begin;
      for (int axis = sizes.rank() - 1; axis >= 0; rest /= sizes[axis--]) {
        for (std::size_t i = 0; i < count; ++i) run.start[i] += rest % sizes[axis] * strides[i][axis];
      }
      run.length = std::min(end - begin, sizes.back() - begin % sizes.back());
      visit(body, run);
    }
  });
}

}  // namespace gradus::detail
