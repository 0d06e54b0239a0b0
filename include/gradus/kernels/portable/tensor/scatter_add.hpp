#pragma once

#include <gradus/kernels/portable/tensor/strided.hpp>

namespace gradus::detail {

/// An item is one line along the indexed axis. It adds its values in order, so that no device needs an atomic sum,
/// whose result would differ from run to run.
template <class T, class Index>
struct scatter_add_kernel {
  strided_walk<3> lines;  ///< Of `target`, `values` and `indices`, without the axis.
  std::array<index_t, 3> steps;
  index_t length;
  index_t target_length;
  T* target;
  const T* values;
  const Index* indices;
  fault* faults;

  [[nodiscard]] index_t size() const { return element_count(lines.sizes); }
  [[nodiscard]] index_t cost() const { return 2 * length; }

  GRADUS_PORTABLE void operator()(index_t line) const {
    const std::array<index_t, 3> first = lines.offsets(line);
    for (index_t i = 0; i < length; ++i) {
      const index_t index = indices[first[2] + i * steps[2]];
      if (index < 0 || index >= target_length) [[unlikely]]
        return faults->record(fault::bad_index, "scatter_add", index, target_length);
      T& sum = target[first[0] + index * steps[0]];
      sum = T(functions::add{}(arithmetic_t<T>(sum), arithmetic_t<T>(values[first[1] + i * steps[1]])));
    }
  }
};

}  // namespace gradus::detail
