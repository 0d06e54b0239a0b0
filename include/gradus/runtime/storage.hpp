#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include <gradus/runtime/memory_hold.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// Shared ownership of a block of device memory.
class storage {
 public:
  storage() = default;
  storage(device_id device, index_t bytes) : block_(memory_hold::take(device, static_cast<std::size_t>(bytes))) {}

  /// For what lasts, and comes in few sizes: weights and a cache's blocks. A GPU does not round it up.
  static storage exact(device_id device, index_t bytes);

  explicit storage(std::shared_ptr<const void> owner) : block_(owner.use_count() > 0 ? new allocation : nullptr) {
    if (block_ != nullptr) block_->owner = std::move(owner);
  }

  storage(const storage& other) noexcept : block_(other.block_) {
    if (block_ != nullptr) block_->references.fetch_add(1, std::memory_order_relaxed);
  }
  storage(storage&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  storage& operator=(storage other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~storage() {
    if (block_ != nullptr) memory_hold::release(block_);
  }

  template <class T = std::byte>
  [[nodiscard]] T* data() const noexcept {
    return block_ == nullptr ? nullptr : reinterpret_cast<T*>(block_->data);
  }

  /// Whether writing here can be seen by nobody else. Foreign memory never qualifies.
  [[nodiscard]] bool exclusive() const noexcept {
    return block_ != nullptr && block_->pool != nullptr && block_->references.load(std::memory_order_acquire) == 1;
  }

 private:
  allocation* block_ = nullptr;
};

template <class T>
storage storage_for(device_id device, index_t count) {
  return {device, count * index_t{sizeof(T)}};
}

/// From now on the device's pool keeps freed blocks of this many bytes in all, beside its usual ones.
void retain_memory(device_id device, index_t bytes);

/// What a GPU has left, once its pool has freed all that it was only keeping.
index_t free_memory(device_id gpu);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/storage.ipp>
#endif
