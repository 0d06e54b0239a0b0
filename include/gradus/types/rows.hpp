#pragma once

// Checks and moves for whatever keeps one item for each row of a batch.

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

inline std::size_t checked_row(std::string_view operation, index_t row, index_t rows) {
  if (row < 0 || row >= rows)
    fail(failure_code::out_of_range, operation, ": ", row, " is not among the ", rows, " rows");
  return static_cast<std::size_t>(row);
}

template <class Count>
void require_one_per_row(std::string_view operation, Count given, index_t rows) {
  if (std::cmp_not_equal(given, rows)) {
    fail(failure_code::shape_mismatch, operation, ": the batch has ", rows, " rows, but ", given, " are given");
  }
}

/// Item i becomes what item `parents[i]` was.
template <class Item>
void reorder_rows(std::string_view operation, std::vector<Item>& items, std::span<const index_t> parents) {
  std::vector<Item> reordered;
  reordered.reserve(parents.size());
  for (const index_t parent : parents) reordered.push_back(items[checked_row(operation, parent, std::ssize(items))]);
  items = std::move(reordered);
}

}  // namespace gradus::detail
