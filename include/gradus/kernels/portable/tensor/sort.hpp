#pragma once

// Rows are sorted by unsigned keys that have the order of their values, so that one radix sort serves every dtype.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <gradus/kernels/portable/functions.hpp>

namespace gradus::detail {

template <class T>
using sort_key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

/// Every NaN gets the largest key, and the two zeros get one.
template <class T>
GRADUS_PORTABLE sort_key<T> key_of(T element) {
  using key = sort_key<T>;
  constexpr int sign_bit = 8 * sizeof(key) - 1;
  constexpr key sign = key{1} << sign_bit;
  if constexpr (std::integral<T>) {
    return static_cast<key>(std::int64_t{element}) ^ sign;
  } else {
    const auto bits = bits_as<key>(arithmetic_t<T>(element));
    const key negative = 0 - (bits >> sign_bit);
    const key ordered = sign + (((bits & ~sign) ^ negative) - negative);
    return ordered | (0 - key{is_nan(arithmetic_t<T>(element))});
  }
}

template <class T>
struct sort_keys_kernel {
  index_t count;
  const T* values;
  sort_key<T>* keys;
  sort_key<T> flipped_bits;  ///< All, for a descending order.

  [[nodiscard]] index_t size() const { return count; }
  GRADUS_PORTABLE void operator()(index_t item) const { keys[item] = key_of(values[item]) ^ flipped_bits; }
};

/// Begins each row of `order` with the positions of its `wanted` least keys, least first, and of equals the earlier.
/// It overwrites the keys, and the spare arrays of the same size.
template <class Key>
struct sort_rows_kernel {
  index_t rows;
  index_t length;
  index_t wanted;
  Key* keys;
  std::int32_t* order;
  Key* spare_keys;
  std::int32_t* spare_order;

  [[nodiscard]] index_t size() const { return rows; }
  [[nodiscard]] index_t cost() const { return 8 * length; }

  /// Through Thrust, on the host. A GPU gives all rows to CUB.
  void operator()(index_t row) const;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/portable/tensor/sort.ipp>
#endif
