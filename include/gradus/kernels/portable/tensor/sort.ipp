#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <gradus/kernels/portable/tensor/sort.hpp>
#include <gradus/runtime/thrust_system.hpp>

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

namespace gradus::detail {

/// A key that at least `wanted` keys do not exceed, and seldom many more: that of the least keys of some groups.
template <class Key>
Key bound_of_least(const Key* keys, index_t length, index_t wanted, Key* least) {
  const index_t groups = round_up(2 * wanted, 16);
  if (length < 2 * groups) return std::numeric_limits<Key>::max();
  std::copy_n(keys, groups, least);
  for (index_t first = groups; first + groups <= length; first += groups) {
    GRADUS_SIMD_LOOP
    for (index_t i = 0; i < groups; ++i) least[i] = std::min(least[i], keys[first + i]);
  }
  std::nth_element(least, least + wanted - 1, least + groups);
  return least[wanted - 1];
}

template <class Key>
void sort_rows_kernel<Key>::operator()(index_t row) const {
  if (wanted == 0) return;
  Key* row_keys = keys + row * length;
  std::int32_t* positions = order + row * length;
  const Key bound = bound_of_least(row_keys, length, wanted, spare_keys + row * length);
  index_t kept = 0;
  for (index_t i = 0, count = length; i < count; ++i) {
    if (row_keys[i] > bound) continue;
    positions[kept] = static_cast<std::int32_t>(i);
    row_keys[kept++] = row_keys[i];
  }
  thrust::stable_sort_by_key(thrust::seq, row_keys, row_keys + kept, positions);
}

}  // namespace gradus::detail
