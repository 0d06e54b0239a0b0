#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include <pthread.h>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <gradus/runtime/allocation.hpp>
#include <gradus/runtime/device_state.hpp>
#include <gradus/runtime/thrust_system.hpp>

#include <thrust/system/cpp/memory.h>

namespace gradus::detail {

/// Keeps freed blocks, with their counts, so that a loop in its steady state allocates nothing. A GPU works in order,
/// so a block can be handed out again while kernels that use it are still waiting.
/// Thrust's own pools would be part of this type, and Thrust's types differ between nvcc and the host compiler.
class memory_pool {
 public:
  explicit memory_pool(device_id device, gpu_queue* gpu = nullptr) : device_(device), gpu_(gpu) {}

  /// Never destroyed, since tensors with static storage may outlive any other object.
  static memory_pool& of(device_id device) {
    if (device.kind == device_kind::gpu) return of_gpu(device);
    return device.kind == device_kind::cpu ? on_host<cpu>() : on_host<emulated>();
  }

  // Four classes for each power of two, from 256 bytes up.
  static constexpr std::size_t bytes_of(std::size_t size_class) { return (4 + size_class % 4) << (size_class / 4 + 6); }

  static constexpr std::size_t class_of(std::size_t bytes) {
    if (bytes <= bytes_of(0)) return 0;
    const auto shift = static_cast<std::size_t>(std::bit_width(bytes - 1)) - 3;
    return (shift - 6) * 4 + ((bytes - 1) >> shift) - 3;
  }

  [[gnu::noinline]] allocation* take(std::size_t bytes) {
    const std::size_t size_class = class_of(bytes);
    if (allocation* block = take_idle(size_class)) return block;
    if (device_ == emulated::id) ++emulated_tally.allocations;
    auto block = std::make_unique<allocation>();
    block->data = gpu_ != nullptr ? allocate_on_gpu(bytes_of(size_class)) : allocate_on_host(bytes_of(size_class));
    block->size_class = size_class;
    block->pool = this;
    return block.release();
  }

  /// A GPU's pool keeps every block until memory runs out, since freeing one waits for the device.
  void give_back(allocation* block) noexcept {
    const std::size_t bytes = bytes_of(block->size_class);
    {
      const std::lock_guard lock(mutex_);
      if (gpu_ != nullptr || idle_bytes_ + bytes <= max_idle_bytes + retained_bytes_) {
        idle_bytes_ += bytes;
        block->next = std::exchange(idle_[block->size_class], block);
        return;
      }
    }
    destroy(block);
  }

  /// From now on the pool keeps freed blocks that were asked for with this many bytes in all, beside its usual ones.
  void retain(std::size_t bytes) noexcept {
    const std::lock_guard lock(mutex_);
    retained_bytes_ = std::max(retained_bytes_, bytes + bytes / 4);
  }

  void free_idle() noexcept {
    for (std::size_t size_class = 0; size_class < idle_.size(); ++size_class) {
      while (allocation* block = take_idle(size_class)) destroy(block);
    }
  }

 private:
  struct alignas(64) cache_line {
    std::array<std::byte, 64> bytes;
  };

  static constexpr std::size_t max_idle_bytes = std::size_t{128} << 20U;

  /// `fork` waits for the lock, since a child has no thread that could let go of it.
  template <class Device>
  static memory_pool& on_host() {
    static memory_pool* const pool = [] {
      constexpr auto unlock = [] { on_host<Device>().mutex_.unlock(); };
      auto* const made = new memory_pool(Device::id);
      ::pthread_atfork([] { on_host<Device>().mutex_.lock(); }, unlock, unlock);
      return made;
    }();
    return *pool;
  }

  [[gnu::noinline]] static memory_pool& of_gpu(device_id device) {
    static std::mutex mutex;
    static auto* const pools = new std::forward_list<memory_pool>;
    const std::lock_guard lock(mutex);
    for (memory_pool& pool : *pools) {
      if (pool.device_ == device) return pool;
    }
    return pools->emplace_front(device, &queue_of(device));
  }

  allocation* take_idle(std::size_t size_class) noexcept {
    const std::lock_guard lock(mutex_);
    allocation* block = idle_[size_class];
    if (block == nullptr) return nullptr;
    idle_[size_class] = block->next;
    idle_bytes_ -= bytes_of(size_class);
    block->references.store(1, std::memory_order_relaxed);
    return block;
  }

  static std::byte* allocate_on_host(std::size_t bytes) {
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

  std::byte* allocate_on_gpu(std::size_t bytes) {
    try {
      return gpu_->allocate(bytes);
    } catch (const failure& error) {
      if (error.code() != failure_code::limit_exceeded) throw;
    }
    free_idle();
    return gpu_->allocate(bytes);
  }

  void destroy(allocation* block) noexcept {
    const std::size_t bytes = bytes_of(block->size_class);
    if (gpu_ != nullptr) {
      gpu_->deallocate(block->data, bytes);
    } else {
      thrust::cpp::allocator<cache_line>{}.deallocate(
          thrust::cpp::pointer<cache_line>(reinterpret_cast<cache_line*>(block->data)), bytes / sizeof(cache_line));
    }
    delete block;
  }

  device_id device_;
  gpu_queue* gpu_;
  std::mutex mutex_;
  std::array<allocation*, 224> idle_{};
  std::size_t idle_bytes_ = 0;
  std::size_t retained_bytes_ = 0;
};

}  // namespace gradus::detail
