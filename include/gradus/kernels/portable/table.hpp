#pragma once

#include <cstdint>

#include <gradus/kernels/fault.hpp>

namespace gradus::detail {

/// Reads one row of a row-major matrix for each id, as floats.
template <class T>
struct table_kernel {
  const T* table;
  index_t rows, length;
  const std::int32_t* ids;
  index_t count;
  float* out;
  fault* faults;

  [[nodiscard]] index_t size() const { return count * length; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t id = ids[item / length];
    const bool exists = id >= 0 && id < rows;
    if (!exists) faults->record(fault::bad_index, "embedding", id, rows);
    out[item] = exists ? static_cast<float>(table[id * length + item % length]) : 0;
  }
};

}  // namespace gradus::detail
