#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>

#include <gradus/types/failure.hpp>

namespace gradus {

/// The integer type of sizes, strides and positions.
using index_t = std::int64_t;

/// A size that is known only at run time.
inline constexpr index_t dynamic = -1;

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

namespace detail {

[[noreturn, gnu::cold]] void fail_past_max_rank();

namespace exposed {

/// The type of `extents`: one value for each axis. They are held in place, so that shapes cost no allocation and can be
/// constants.
template <class T>
class per_axis {
 public:
  constexpr per_axis() = default;

  /// From a braced list, such as `{2, 3}`.
  template <std::integral... Values>
    requires std::integral<T> && (sizeof...(Values) > 0 && sizeof...(Values) <= max_rank)
  constexpr per_axis(Values... values) : values_{static_cast<T>(values)...}, rank_(sizeof...(Values)) {}

  /// The number of values.
  [[nodiscard]] constexpr int rank() const noexcept { return rank_; }

  /// The value for an axis, which is not checked.
  constexpr T& operator[](int axis) noexcept { return begin()[axis]; }

  /// The same, to read.
  constexpr const T& operator[](int axis) const noexcept { return begin()[axis]; }

  /// The last value. There must be one.
  constexpr T& back() noexcept { return begin()[rank_ - 1]; }

  /// The same, to read.
  constexpr const T& back() const noexcept { return begin()[rank_ - 1]; }

  /// The start of the values, as an iterator.
  constexpr T* begin() noexcept { return values_.data(); }

  /// Their end.
  constexpr T* end() noexcept { return begin() + rank_; }

  /// Their start, to read.
  constexpr const T* begin() const noexcept { return values_.data(); }

  /// Their end, to read.
  constexpr const T* end() const noexcept { return begin() + rank_; }

  /// Adds a last value.
  /// \throws limit_exceeded if there are `max_rank` already.
  constexpr void push_back(T value) { insert(rank_, value); }

  /// Adds a value before that of `axis`.
  /// \throws limit_exceeded if there are `max_rank` already.
  [[gnu::noinline]] constexpr void insert(int axis, T value) {
    if (rank_ >= max_rank) fail_past_max_rank();
    for (int i = rank_++; i > axis; --i) (*this)[i] = (*this)[i - 1];
    (*this)[axis] = value;
  }

  /// Removes the value of an axis, and gives it.
  [[gnu::noinline]] constexpr T erase(int axis) noexcept {
    const T erased = (*this)[axis];
    for (int i = axis + 1; i < rank_; ++i) (*this)[i - 1] = (*this)[i];
    (*this)[--rank_] = T{};
    return erased;
  }

  /// Whether both have the same values.
  friend constexpr bool operator==(const per_axis&, const per_axis&) = default;

 private:
  std::array<T, max_rank> values_{};
  int rank_ = 0;
};

/// Sizes as text.
[[gnu::cold]] std::string to_string(const per_axis<index_t>& sizes);

/// Writes `to_string(sizes)`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const per_axis<index_t>& sizes) {
  return stream << to_string(sizes);
}

}  // namespace exposed

using exposed::per_axis;

constexpr index_t element_count(const per_axis<index_t>& sizes) noexcept {
  index_t count = 1;
  for (const index_t size : sizes) count *= size;
  return count;
}

constexpr per_axis<index_t> row_major_strides(per_axis<index_t> sizes) noexcept {
  index_t stride = 1;
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    const index_t size = sizes[axis];
    sizes[axis] = stride;
    stride *= size;
  }
  return sizes;
}

constexpr index_t divide_up(index_t value, index_t step) noexcept { return (value + step - 1) / step; }
constexpr index_t round_up(index_t value, index_t step) noexcept { return divide_up(value, step) * step; }

}  // namespace detail

/// The sizes or the strides of a tensor at run time, written `{2, 3}`.
using extents = detail::per_axis<index_t>;

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/types/extents.ipp>
#endif
