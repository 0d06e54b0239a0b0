#pragma once

#include <algorithm>
#include <utility>

#include <gradus/tensor/views.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION array sliced(const array& source, int axis, interval range) {
  if (range.step < 1) fail(failure_code::invalid_argument, "slice: the step is ", range.step, ", but must be positive");
  const index_t size = source.sizes[axis];
  const auto place = [size](index_t end) { return std::clamp<index_t>(end < 0 ? end + size : end, 0, size); };
  const index_t length = place(range.end) - place(range.begin);
  return narrowed(source, axis, place(range.begin), length > 0 ? 1 + (length - 1) / range.step : 0, range.step);
}

GRADUS_DEFINITION array transposed(array source, int one, int other) {
  std::swap(source.sizes[one], source.sizes[other]);
  std::swap(source.strides[one], source.strides[other]);
  return source;
}

GRADUS_DEFINITION array permuted(const array& source, const per_axis<int>& order) {
  array result = source;
  result.sizes = result.strides = {};
  for (const int axis : order) {
    result.sizes.push_back(source.sizes[axis]);
    result.strides.push_back(source.strides[axis]);
  }
  return result;
}

}  // namespace gradus::detail
