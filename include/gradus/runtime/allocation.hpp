#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace gradus::detail {

class memory_pool;

/// A counted block of memory: a pool's, or a foreign one. `owner` keeps a foreign block alive, or else its slab.
struct allocation {
  std::atomic<int> references{1};
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  memory_pool* pool = nullptr;
  allocation* next = nullptr;  ///< In a list of a pool's or of a `memory_hold`'s.
  std::shared_ptr<const void> owner{};
};

}  // namespace gradus::detail
