#pragma once

// What the small kernels of a layer have in common, so that one launch can run several. Each works on rows, of which a
// block of threads is given some, and has two overloads:
//
//   footprint_of(work)               on the host: its rows, and all the memory that it touches
//   run_rows(block, work, rows)      on the device

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/types/extents.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

/// Row r of a kernel touches `bytes` at `first + r * stride`.
struct row_memory {
  std::uintptr_t first = 0;
  index_t stride = 0;
  index_t bytes = 0;
  bool is_written = false;
};

template <class T>
row_memory reads(const T* first, index_t stride, index_t count) {
  constexpr index_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): some tables hold pointers.
  return {reinterpret_cast<std::uintptr_t>(first), stride * size, first != nullptr ? count * size : 0};
}

template <class T>
row_memory writes(T* first, index_t stride, index_t count) {
  row_memory memory = reads(first, stride, count);
  memory.is_written = true;
  return memory;
}

struct footprint {
  index_t rows;
  index_t cost;  ///< Of a row: about how many elements it reads.
  std::array<row_memory, 5> memory;
};

struct row_range {
  index_t begin, end;
};

/// Calls `store(row, i, value(row, i))` for each of `length` cells in each row. A thread takes four values before it
/// stores any, since the compiler may not move a load above a store, and would wait for each in turn.
template <class ThreadBlock, class Value, class Store>
GRADUS_PORTABLE void for_each_cell(row_range rows, index_t length, Value value, Store store) {
  constexpr auto threads = static_cast<std::uint32_t>(ThreadBlock::size);
  const auto width = static_cast<std::uint32_t>(length);
  const auto count = static_cast<std::uint32_t>(rows.end - rows.begin) * width;
  GRADUS_ROLLED
  for (auto first = static_cast<std::uint32_t>(ThreadBlock::rank()); first < count; first += 4 * threads) {
    std::array<float, 4> values{};
    GRADUS_UNROLLED()
    for (std::uint32_t k = 0; k < 4; ++k) {
      const std::uint32_t cell = first + k * threads < count ? first + k * threads : first;
      values[k] = value(rows.begin + cell / width, cell % width);
    }
    GRADUS_UNROLLED()
    for (std::uint32_t k = 0; k < 4; ++k) {
      if (const std::uint32_t cell = first + k * threads; cell < count)
        store(rows.begin + cell / width, cell % width, values[k]);
    }
  }
}

}  // namespace gradus::detail
