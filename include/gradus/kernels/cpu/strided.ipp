#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <gradus/kernels/cpu/strided.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// The last axis is cut into runs, and gives way to an axis that counts them. Where an array is transposed the runs are
/// short and are taken downwards, so that all of a cache line is used before it is lost.
GRADUS_DEFINITION void for_each_run(const extents& sizes, const extents* strides, std::size_t count, index_t cost,
                                    const void* body, void (*visit)(const void*, const strided_run&)) {
  const int last = sizes.rank() - 1;
  strided_run first{{}, {}, 0, 0, true};
  bool downwards = false;
  for (std::size_t i = 0; i < count; ++i) {
    first.dense &= (first.step[i] = strides[i][last]) == 1;
    downwards |= cost > 0 && last > 0 && strides[i][last - 1] == 1 && first.step[i] > 1;
  }
  const index_t longest = downwards ? 16 : 2048;
  const int counting = downwards ? last - 1 : last;
  extents grid = sizes;
  grid[last] = sizes[counting];
  grid[counting] = divide_up(sizes[last], longest);
  std::array<std::array<index_t, 4>, max_rank> jumps{};
  for (std::size_t i = 0; i < count; ++i) {
    for (int axis = 0; axis <= last; ++axis) {
      jumps[axis][i] = axis == counting ? first.step[i] * longest : strides[i][std::min(axis, counting)];
    }
  }

  if (downwards) first.ahead = 24 * jumps[last][0];

  parallel_for(element_count(grid), cost * std::min(longest, sizes[last]), [&](index_t begin, index_t end) {
    strided_run run = first;
    std::array<index_t, max_rank> position{};
    const auto move = [&](int axis, index_t distance) {
      position[axis] += distance;
      for (std::size_t i = 0; i < run.start.size(); ++i) run.start[i] += distance * jumps[axis][i];
    };
    index_t rest = begin;
    for (int axis = last; rest > 0; rest /= grid[axis--]) move(axis, rest % grid[axis]);
    for (; begin < end; ++begin) {
      run.length = std::min(longest, sizes[last] - position[counting] * longest);
      visit(body, run);
      int axis = last;
      for (; axis > 0 && position[axis] + 1 == grid[axis]; --axis) move(axis, -position[axis]);
      move(axis, 1);
    }
  });
}

}  // namespace gradus::detail
