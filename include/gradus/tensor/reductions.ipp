#pragma once

#include <utility>

#include <gradus/tensor/reductions.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION reduction_layout laid_out(const array& source, const per_axis<int>& axes) {
  if (axes.rank() == 0) return {source, source.count()};
  unsigned chosen = 0;
  for (const int axis : axes) chosen |= 1U << axis;

  // The chosen axes gather in front of the last of them, so that neighbours need no copy.
  reduction_layout result{source};
  int place = -1;
  for (int axis = source.rank() - 1; axis >= 0; --axis) {
    if ((chosen >> axis & 1U) != 0) {
      if (place < 0) place = axis;
      result.length *= source.sizes[axis];
      result.data = with_axis_moved(std::move(result.data), axis, place--);
    } else if (chosen >> axis == 0) {
      result.columns = (axis + 1 == source.rank() ? 1 : result.columns) * source.sizes[axis];
    }
  }
  return result;
}

}  // namespace gradus::detail
