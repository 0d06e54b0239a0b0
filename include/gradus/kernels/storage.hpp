#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <gradus/kernels/device_state.hpp>
#include <gradus/kernels/thrust.hpp>

namespace gradus::detail {

class memory_pool;

/// A counted block of memory: a pool's, or a foreign one that `owner` keeps alive.
struct allocation {
  std::atomic<int> references{1};
  std::byte* data = nullptr;
  std::size_t size_class = 0;
  memory_pool* pool = nullptr;
  allocation* next_free = nullptr;
  std::shared_ptr<const void> owner;
};

/// Keeps freed blocks, with their counts, so that a loop in its steady state allocates nothing.
/// Thrust's own pools would be part of this type, and Thrust's types differ between nvcc and the host compiler.
class memory_pool {
 public:
  explicit memory_pool(device_id device) : device_(device) {}

  /// Never destroyed, since tensors with static storage may outlive any other object.
  static memory_pool& of(device_id device) {
    if (device.kind == device_kind::gpu) fail_without_device(device);
    static auto* const on_cpu = new memory_pool(cpu::id);
    static auto* const on_emulated = new memory_pool(emulated::id);
    return device.kind == device_kind::cpu ? *on_cpu : *on_emulated;
  }

  [[gnu::noinline]] allocation* take(std::size_t bytes) {
    const std::size_t size_class = class_of(bytes);
    {
      const std::lock_guard lock(mutex_);
      if (allocation* block = free_[size_class]) {
        free_[size_class] = block->next_free;
        idle_bytes_ -= bytes_of(size_class);
        block->references.store(1, std::memory_order_relaxed);
        return block;
      }
    }
    if (device_ == emulated::id) ++emulated_tally.allocations;
    auto block = std::make_unique<allocation>();
    block->data = allocate(bytes_of(size_class));
    block->size_class = size_class;
    block->pool = this;
    return block.release();
  }

  void give_back(allocation* block) noexcept {
    const std::size_t bytes = bytes_of(block->size_class);
    {
      const std::lock_guard lock(mutex_);
      if (idle_bytes_ + bytes <= max_idle_bytes) {
        idle_bytes_ += bytes;
        block->next_free = std::exchange(free_[block->size_class], block);
        return;
      }
    }
    thrust::cpp::allocator<cache_line>{}.deallocate(
        thrust::cpp::pointer<cache_line>(reinterpret_cast<cache_line*>(block->data)), bytes / sizeof(cache_line));
    delete block;
  }

 private:
  struct alignas(64) cache_line {
    std::array<std::byte, 64> bytes;
  };

  static constexpr std::size_t max_idle_bytes = std::size_t{128} << 20U;

  // Four classes for each power of two, from 256 bytes up.
  static constexpr std::size_t bytes_of(std::size_t size_class) { return (4 + size_class % 4) << (size_class / 4 + 6); }

  static constexpr std::size_t class_of(std::size_t bytes) {
    if (bytes <= bytes_of(0)) return 0;
    const auto shift = static_cast<std::size_t>(std::bit_width(bytes - 1)) - 3;
    return (shift - 6) * 4 + ((bytes - 1) >> shift) - 3;
  }

  static std::byte* allocate(std::size_t bytes) {
    auto* data =
        reinterpret_cast<std::byte*>(thrust::cpp::allocator<cache_line>{}.allocate(bytes / sizeof(cache_line)).get());
#if defined(MADV_HUGEPAGE)
    // Weights are read once for each token, and small pages would cost a TLB miss every 4 KB.
    if (constexpr std::size_t huge_page = std::size_t{2} << 20U; bytes >= 2 * huge_page) {
      const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
      ::madvise(data + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
    }
#endif
    return data;
  }

  device_id device_;
  std::mutex mutex_;
  std::array<allocation*, 224> free_{};
  std::size_t idle_bytes_ = 0;
};

/// Shared ownership of a block of device memory.
class storage {
 public:
  storage() = default;
  storage(device_id device, index_t bytes) : block_(memory_pool::of(device).take(static_cast<std::size_t>(bytes))) {}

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
    if (block_ != nullptr) release(block_);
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
  [[gnu::noinline]] static void release(allocation* block) noexcept {
    if (block->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    if (block->pool != nullptr) {
      block->pool->give_back(block);
    } else {
      delete block;
    }
  }

  allocation* block_ = nullptr;
};

template <class T>
storage storage_for(device_id device, index_t count) {
  return {device, count * index_t{sizeof(T)}};
}

}  // namespace gradus::detail
