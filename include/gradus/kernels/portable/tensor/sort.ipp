#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <gradus/kernels/portable/tensor/sort.hpp>
#include <gradus/runtime/thrust_system.hpp>

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

namespace gradus::detail {

inline constexpr index_t key_block = 32;

/// Among whole blocks of keys.
template <class Key>
Key count_within(const Key* keys, index_t count, Key bound) {
  Key within = 0;
  for (index_t block = 0; block < count; block += key_block) {
    for (index_t i = 0; i < key_block; ++i) within += keys[block + i] <= bound ? 1 : 0;
  }
  return within;
}

/// A key that at least `wanted` keys do not exceed, and seldom many more. It is found by bisection, among the least
/// keys of some groups.
template <class Key>
Key bound_of_least(const Key* keys, index_t length, index_t wanted, Key* least) {
  const index_t groups = round_up(2 * wanted, key_block);
  if (length < 2 * groups) return std::numeric_limits<Key>::max();
  std::copy_n(keys, groups, least);
  for (index_t first = groups; first + groups <= length; first += groups) {
    GRADUS_SIMD_LOOP
    for (index_t i = 0; i < groups; ++i) least[i] = std::min(least[i], keys[first + i]);
  }
  Key low = 0;
  Key high = std::numeric_limits<Key>::max();
  for (index_t within = 0; low < high && within != wanted;) {
    const Key middle = low + (high - low) / 2;
    within = static_cast<index_t>(count_within(least, groups, middle));
    high = within >= wanted ? middle : high;
    low = within >= wanted ? low : middle + 1;
  }
  return high;
}

template <class Key>
void sort_rows_kernel<Key>::operator()(index_t row) const {
  if (wanted == 0) return;
  Key* row_keys = keys + row * length;
  std::int32_t* positions = order + row * length;
  const Key bound = bound_of_least(row_keys, length, wanted, spare_keys + row * length);
  index_t kept = 0;
  // A branch for each key would often be mispredicted, and one for each block seldom is.
  for (index_t first = 0, count = length; first < count; first += key_block) {
    if (first + key_block <= count && count_within(row_keys + first, key_block, bound) == 0) continue;
    for (index_t i = first, end = std::min(count, first + key_block); i < end; ++i) {
      const Key key = row_keys[i];
      positions[kept] = static_cast<std::int32_t>(i);
      row_keys[kept] = key;
      kept += key <= bound ? 1 : 0;
    }
  }
  thrust::stable_sort_by_key(thrust::seq, row_keys, row_keys + kept, positions);
}

}  // namespace gradus::detail
