#pragma once

#include <string_view>

#include <gradus/tensor/tensor.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION index_t checked_position(std::string_view operation, index_t position, index_t size) {
  if (position < -size || position >= size) {
    fail(failure_code::out_of_range, operation, ": index ", position, " is outside a dimension of size ", size);
  }
  return position < 0 ? position + size : position;
}

GRADUS_DEFINITION index_t offset_of(const array& x, const extents& positions) {
  if (positions.rank() != x.rank()) {
    fail(failure_code::shape_mismatch, "element access: index ", positions, " does not suit shape ", x.sizes);
  }
  index_t offset = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    offset += checked_position("element access", positions[axis], x.sizes[axis]) * x.strides[axis];
  }
  return offset;
}

}  // namespace gradus::detail
