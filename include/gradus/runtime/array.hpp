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
  [[nodiscard]] index_t count() const noexcept;
  [[nodiscard]] index_t bytes() const noexcept { return count() * size_in_bytes(type); }

  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return reinterpret_cast<T*>(data);
  }

  [[nodiscard]] bool contiguous() const noexcept;
};

void require_valid_sizes(const extents& sizes);

/// Contiguous and not initialised.
array allocate(dtype type, device_id device, const extents& sizes);

array narrowed(array source, int axis, index_t begin, index_t count, index_t step = 1);

array without_axis(array source, int axis);

/// A new axis along which every element is the same.
array with_axis(array source, int axis, index_t size = 1);

array with_axis_moved(array source, int from, int to);

extents broadcast_strides(const array& source, const extents& sizes);

array broadcast_to(array source, const extents& sizes);

/// The strides that give the same elements other sizes, if there are any: each run of new axes must lie within a run
/// of old ones that is evenly spaced in memory.
std::optional<extents> strides_for_reshape(const array& source, const extents& sizes);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/array.ipp>
#endif
