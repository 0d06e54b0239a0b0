#pragma once

// A thread reads and writes 16 bytes with one instruction, if it knows them to be aligned.

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/types/portable.hpp>

namespace gradus::detail {

template <std::size_t Bytes>
struct [[gnu::may_alias]] alignas(Bytes < 16 ? Bytes : 16) wide_words {
  std::uint32_t words[Bytes / 4];  // NOLINT(modernize-avoid-c-arrays): a member class would not alias.
};

/// `first` is aligned to the elements' size together, or to 16 bytes.
template <std::size_t Count, class T>
GRADUS_PORTABLE wide_words<sizeof(T) * Count> load_words(const T* first) {
  return *reinterpret_cast<const wide_words<sizeof(T) * Count>*>(first);
}

template <std::size_t Count, class T>
GRADUS_PORTABLE std::array<T, Count> load_wide(const T* first) {
  return bits_as<std::array<T, Count>>(load_words<Count>(first));
}

template <std::size_t Count, class T>
GRADUS_PORTABLE void store_wide(T* first, const std::array<T, Count>& values) {
  *reinterpret_cast<wide_words<sizeof values>*>(first) = bits_as<wide_words<sizeof values>>(values);
}

}  // namespace gradus::detail
