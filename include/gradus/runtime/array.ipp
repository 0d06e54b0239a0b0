#pragma once

#include <optional>
#include <utility>

#include <gradus/runtime/array.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION index_t array::count() const noexcept { return element_count(sizes); }

GRADUS_DEFINITION bool array::contiguous() const noexcept {
  index_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (sizes[axis] != 1 && strides[axis] != expected) return count() == 0;
    expected *= sizes[axis];
  }
  return true;
}

GRADUS_DEFINITION void require_valid_sizes(const extents& sizes) {
  constexpr index_t max_elements = index_t{1} << 48;
  index_t count = 1;
  for (const index_t size : sizes) {
    if (size < 0) fail(failure_code::invalid_argument, "a tensor of shape ", sizes, " needs all of its sizes");
    if (__builtin_mul_overflow(count, size == 0 ? 1 : size, &count) || count > max_elements) {
      fail(failure_code::limit_exceeded, "a tensor of shape ", sizes, " is too large");
    }
  }
}

GRADUS_DEFINITION array allocate(dtype type, device_id device, const extents& sizes) {
  require_valid_sizes(sizes);
  storage memory(device, element_count(sizes) * size_in_bytes(type));
  std::byte* data = memory.data();
  return {std::move(memory), data, type, device, sizes, row_major_strides(sizes)};
}

GRADUS_DEFINITION array narrowed(array source, int axis, index_t begin, index_t count, index_t step) {
  if (count > 0) source.data += begin * source.strides[axis] * size_in_bytes(source.type);
  source.sizes[axis] = count;
  if (count > 1) source.strides[axis] *= step;
  return source;
}

GRADUS_DEFINITION array without_axis(array source, int axis) {
  source.sizes.erase(axis);
  source.strides.erase(axis);
  return source;
}

GRADUS_DEFINITION array with_axis(array source, int axis, index_t size) {
  source.sizes.insert(axis, size);
  source.strides.insert(axis, 0);
  return source;
}

GRADUS_DEFINITION array with_axis_moved(array source, int from, int to) {
  source.sizes.insert(to, source.sizes.erase(from));
  source.strides.insert(to, source.strides.erase(from));
  return source;
}

GRADUS_DEFINITION extents broadcast_strides(const array& source, const extents& sizes) {
  extents strides = sizes;
  const int added = sizes.rank() - source.rank();
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    strides[axis] = axis < added || source.sizes[axis - added] == 1 ? 0 : source.strides[axis - added];
  }
  return strides;
}

GRADUS_DEFINITION array broadcast_to(array source, const extents& sizes) {
  source.strides = broadcast_strides(source, sizes);
  source.sizes = sizes;
  return source;
}

GRADUS_DEFINITION std::optional<extents> strides_for_reshape(const array& source, const extents& sizes) {
  extents strides = row_major_strides(sizes);
  if (source.contiguous()) return strides;
  int old_axis = source.rank();
  index_t available = 1;
  index_t stride = 1;
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    while (available % sizes[axis] != 0) {
      if (source.sizes[--old_axis] == 1) continue;
      if (available == 1) stride = source.strides[old_axis];
      if (source.strides[old_axis] != stride * available) return std::nullopt;
      available *= source.sizes[old_axis];
    }
    strides[axis] = stride;
    stride *= sizes[axis];
    available /= sizes[axis];
  }
  return strides;
}

}  // namespace gradus::detail
