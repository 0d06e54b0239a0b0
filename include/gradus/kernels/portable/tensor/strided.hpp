#pragma once

// Kernels that visit every element of some strided arrays of one shape.

#include <array>
#include <cstddef>
#include <utility>

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/runtime/device_state.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// Joins the neighbouring axes along which each of `count` arrays is evenly spaced, and drops those of size 1.
void merge_adjacent_axes(extents& sizes, extents* strides, std::size_t count);

/// The shape that `Count` arrays share, and the strides of each.
template <std::size_t Count>
struct strided_walk {
  extents sizes;
  std::array<extents, Count> strides;

  /// The same walk over as few axes as possible, and at least one.
  [[nodiscard]] strided_walk merged() const {
    strided_walk result = *this;
    merge_adjacent_axes(result.sizes, result.strides.data(), Count);
    return result;
  }

  [[nodiscard]] GRADUS_PORTABLE std::array<index_t, Count> offsets(index_t item) const {
    std::array<index_t, Count> result{};
    GRADUS_ROLLED
    for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
      const index_t position = axis == 0 ? item : item % sizes[axis];
      if (axis > 0) item /= sizes[axis];
      for (std::size_t i = 0; i < Count; ++i) result[i] += position * strides[i][axis];
    }
    return result;
  }
};

/// Calls `body` with each array's offset, for every element.
template <class Body, std::size_t Count>
struct strided_kernel {
  Body body;
  strided_walk<Count> walk;

  [[nodiscard]] index_t size() const { return element_count(walk.sizes); }
  GRADUS_PORTABLE void operator()(index_t item) const { visit(walk.offsets(item), std::make_index_sequence<Count>{}); }

 private:
  template <std::size_t... Array>
  GRADUS_PORTABLE void visit(const std::array<index_t, Count>& at, std::index_sequence<Array...> /*arrays*/) const {
    body(at[Array]...);
  }
};

/// An operand of a pointwise function: a tensor's elements, or one scalar.
template <class T>
struct elements_of {
  const T* data;
  GRADUS_PORTABLE arithmetic_t<T> operator[](index_t offset) const { return data[offset]; }
};

template <class T>
struct scalar_of {
  T value;
  GRADUS_PORTABLE arithmetic_t<T> operator[](index_t /*offset*/) const { return value; }
};

template <class Source>
using offset_in = index_t;

template <std::size_t Position, class Source>
struct source_at {
  Source source;
};

template <std::size_t Position, class Source>
const Source& source_in(const source_at<Position, Source>& body) {
  return body.source;
}

template <class Function, class Out, class Positions, class... Sources>
struct map_body;

template <class Function, class Out, std::size_t... Position, class... Sources>
struct map_body<Function, Out, std::index_sequence<Position...>, Sources...> : source_at<Position, Sources>... {
  Out* out;

  GRADUS_PORTABLE void operator()(index_t target, offset_in<Sources>... at) const {
    out[target] = convert<Out>(Function{}(source_at<Position, Sources>::source[at]...));
  }
};

/// Copies between a dense side and a side that is addressed through indices along one axis. The indexed side's offset
/// leaves that axis out.
template <class T, class Index, bool Scatter>
struct indexed_copy_body {
  T* target;
  const T* source;
  const Index* indices;
  index_t axis_size;
  index_t axis_stride;
  operation_name operation;
  fault* faults;

  GRADUS_PORTABLE void operator()(index_t dense, index_t indexed, index_t at) const {
    const index_t index = indices[at];
    if (index < 0 || index >= axis_size) [[unlikely]] {
      faults->record(fault::bad_index, operation, index, axis_size);
      if constexpr (!Scatter) target[dense] = T{};
    } else if constexpr (Scatter) {
      target[indexed + index * axis_stride] = source[dense];
    } else {
      target[dense] = source[indexed + index * axis_stride];
    }
  }
};

template <class T>
struct iota_kernel {
  T* out;
  index_t count;

  [[nodiscard]] index_t size() const { return count; }
  GRADUS_PORTABLE void operator()(index_t item) const { out[item] = convert<T>(item); }
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/portable/tensor/strided.ipp>
#endif
