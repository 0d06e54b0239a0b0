#pragma once

#include <cstddef>

#include <gradus/runtime/allocation.hpp>
#include <gradus/types/device.hpp>

namespace gradus::detail {

/// Keeps from the pool every block that this thread takes or frees between construction and `close()`, for as long as
/// it lives. Recorded kernels hold the addresses of those blocks.
class memory_hold {
 public:
  explicit memory_hold(device_id device);
  memory_hold(const memory_hold&) = delete;
  memory_hold& operator=(const memory_hold&) = delete;
  ~memory_hold();

  void close() noexcept;

  /// Of the blocks that were taken.
  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t all = 0;
    for (const allocation* block = taken_; block != nullptr; block = block->next) all += block->bytes;
    return all;
  }

  /// Memory that nothing else is ever given.
  std::byte* reserve(std::size_t bytes);

  /// A block from the device's pool, or from the open hold.
  static allocation* take(device_id device, std::size_t bytes);

  /// Drops one reference.
  static void release(allocation* block) noexcept;

 private:
  static allocation* link(allocation*& list, allocation* block) noexcept;

  /// A block from before the hold has contents that every replay reads, so it must not serve as a temporary.
  void keep(allocation* freed) noexcept;

  static inline thread_local memory_hold* open_ = nullptr;
  memory_pool* pool_;
  allocation* taken_ = nullptr;
  allocation* kept_ = nullptr;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/memory_hold.ipp>
#endif
