#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <gradus/runtime/storage.hpp>
#include <gradus/types/device.hpp>
#include <gradus/types/dtype.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// A tensor with no static type. The functions below make views of one, and trust their arguments.
/// They stay out of line, so that each typed operation compiles to a few calls.
struct array {
  storage memory;
  std::byte* data = nullptr;
  dtype type = dtype::f32;
  device_id device;
  extents sizes;
  extents strides;  ///< In elements.

  array() = default;
  array(storage owner, std::byte* first, dtype element, device_id place, const extents& shape,
        const extents& steps) noexcept
      : memory(std::move(owner)), data(first), type(element), device(place), sizes(shape), strides(steps) {}
  [[gnu::noinline]] array(const array&) noexcept = default;
  [[gnu::noinline]] array(array&&) noexcept = default;
  [[gnu::noinline]] array& operator=(const array&) noexcept = default;
  [[gnu::noinline]] array& operator=(array&&) noexcept = default;
  [[gnu::noinline]] ~array() = default;

  [[nodiscard]] int rank() const noexcept { return sizes.rank(); }
  [[nodiscard, gnu::noinline]] index_t count() const noexcept { return element_count(sizes); }
  [[nodiscard]] index_t bytes() const noexcept { return count() * size_in_bytes(type); }

  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return reinterpret_cast<T*>(data);
  }

  [[nodiscard, gnu::noinline]] bool contiguous() const noexcept {
    index_t expected = 1;
    for (int axis = rank() - 1; axis >= 0; --axis) {
      if (sizes[axis] != 1 && strides[axis] != expected) return count() == 0;
      expected *= sizes[axis];
    }
    return true;
  }
};

[[gnu::noinline]] inline void require_valid_sizes(const extents& sizes) {
  constexpr index_t max_elements = index_t{1} << 48;
  index_t count = 1;
  for (const index_t size : sizes) {
    if (size < 0) fail(failure_code::invalid_argument, "a tensor of shape ", sizes, " needs all of its sizes");
    if (__builtin_mul_overflow(count, size == 0 ? 1 : size, &count) || count > max_elements) {
      fail(failure_code::limit_exceeded, "a tensor of shape ", sizes, " is too large");
    }
  }
}

/// Contiguous and not initialised.
[[gnu::noinline]] inline array allocate(dtype type, device_id device, const extents& sizes) {
  require_valid_sizes(sizes);
  storage memory(device, element_count(sizes) * size_in_bytes(type));
  std::byte* data = memory.data();
  return {std::move(memory), data, type, device, sizes, row_major_strides(sizes)};
}

[[gnu::noinline]] inline array narrowed(array source, int axis, index_t begin, index_t count, index_t step = 1) {
  if (count > 0) source.data += begin * source.strides[axis] * size_in_bytes(source.type);
  source.sizes[axis] = count;
  if (count > 1) source.strides[axis] *= step;
  return source;
}

[[gnu::noinline]] inline array without_axis(array source, int axis) {
  source.sizes.erase(axis);
  source.strides.erase(axis);
  return source;
}

/// A new axis along which every element is the same.
[[gnu::noinline]] inline array with_axis(array source, int axis, index_t size = 1) {
  source.sizes.insert(axis, size);
  source.strides.insert(axis, 0);
  return source;
}

[[gnu::noinline]] inline array with_axis_moved(array source, int from, int to) {
  source.sizes.insert(to, source.sizes.erase(from));
  source.strides.insert(to, source.strides.erase(from));
  return source;
}

[[gnu::noinline]] inline extents broadcast_strides(const array& source, const extents& sizes) {
  extents strides = sizes;
  const int added = sizes.rank() - source.rank();
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    strides[axis] = axis < added || source.sizes[axis - added] == 1 ? 0 : source.strides[axis - added];
  }
  return strides;
}

[[gnu::noinline]] inline array broadcast_to(array source, const extents& sizes) {
  source.strides = broadcast_strides(source, sizes);
  source.sizes = sizes;
  return source;
}

/// The strides that give the same elements other sizes, if there are any: each run of new axes must lie within a run
/// of old ones that is evenly spaced in memory.
[[gnu::noinline]] inline std::optional<extents> strides_for_reshape(const array& source, const extents& sizes) {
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
