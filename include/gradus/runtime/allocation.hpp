#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace gradus::detail {

class memory_pool;

/// A counted block of memory: a pool's, or a foreign one that `owner` keeps alive.
struct allocation {
  std::atomic<int> references{1};
  std::byte* data = nullptr;
  std::size_t size_class = 0;
  memory_pool* pool = nullptr;
  allocation* next = nullptr;  ///< In a list of a pool's or of a `memory_hold`'s.
  std::shared_ptr<const void> owner;
};

}  // namespace gradus::detail
