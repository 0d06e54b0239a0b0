#pragma once

#include <cstddef>

#include <gradus/kernels/portable/tensor/strided.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void merge_adjacent_axes(extents& sizes, extents* strides, std::size_t count) {
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    const bool single = sizes[axis] == 1;
    bool joins = !single && axis + 1 < sizes.rank();
    for (std::size_t i = 0; joins && i < count; ++i) joins = strides[i][axis] == strides[i][axis + 1] * sizes[axis + 1];
    if (!single && !joins) continue;
    if (joins) sizes[axis + 1] *= sizes[axis];
    sizes.erase(axis);
    for (std::size_t i = 0; i < count; ++i) strides[i].erase(axis);
  }
  if (sizes.rank() > 0) return;
  sizes.push_back(1);
  for (std::size_t i = 0; i < count; ++i) strides[i].push_back(0);
}

}  // namespace gradus::detail
