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
#include <gradus/runtime/slabs.hpp>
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

  /// The size of the block that `take` gives.
  [[nodiscard]] std::size_t capacity_for(std::size_t bytes) const {
    return is_bypassed() ? std::max<std::size_t>(1, bytes) : bytes_of(class_of(bytes));
  }

  [[gnu::noinline]] allocation* take(std::size_t bytes) {
    if (allocation* block = take_idle(class_of(bytes))) return block;
    if (device_ == emulated::id) ++emulated_tally.allocations;
    auto block = std::make_unique<allocation>();
    block->bytes = capacity_for(bytes);
    block->data = gpu_ != nullptr ? gpu_->allocate(block->bytes) : allocate_on_host(block->bytes);
    block->pool = this;
    return block.release();
  }

  /// For a GPU, whose memory is too dear to round up for long: a block of a slab.
  [[gnu::noinline]] allocation* take_exact(std::size_t bytes) {
    if (is_bypassed() || bytes == 0) return take(bytes);
    bytes = (bytes + alignment - 1) / alignment * alignment;
    std::unique_lock lock(mutex_);
    for (;;) {
      if (allocation* block = slabs_.take(bytes)) return reset(block);
      std::size_t count = slabs_.next_count(bytes);
      lock.unlock();
      if (count > 1 && count * bytes > gpu_->free_bytes() / 2) count = 1;
      const std::shared_ptr<std::byte> slab(gpu_->allocate(count * bytes), slab_deleter{gpu_, count * bytes});
      lock.lock();
      slabs_.add(slab, bytes, count, this);
    }
  }

  /// A GPU's pool keeps every block until memory runs out, since freeing one waits for the device.
  void give_back(allocation* block) noexcept {
    {
      const std::lock_guard lock(mutex_);
      if (block->owner) return slabs_.give_back(block);
      if (gpu_ != nullptr ? !is_bypassed() : idle_bytes_ + block->bytes <= max_idle_bytes + retained_bytes_) {
        idle_bytes_ += block->bytes;
        block->next = std::exchange(idle_[class_of(block->bytes)], block);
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
    std::unique_lock lock(mutex_);
    allocation* block = slabs_.remove_idle();
    lock.unlock();
    while (block != nullptr) delete std::exchange(block, block->next);
  }

  /// Set before any GPU is used, this makes each of its blocks an allocation of just that size, for a memory checker.
  static inline constinit bool bypassed_on_gpus = false;

 private:
  struct alignas(64) cache_line {
    std::array<std::byte, 64> bytes;
  };

  struct slab_deleter {
    gpu_queue* gpu;
    std::size_t bytes;

    void operator()(std::byte* data) const noexcept { gpu->deallocate(data, bytes); }
  };

  static constexpr std::size_t max_idle_bytes = std::size_t{128} << 20U;
  static constexpr std::size_t alignment = 256;

  [[nodiscard]] bool is_bypassed() const noexcept { return gpu_ != nullptr && bypassed_on_gpus; }

  static allocation* reset(allocation* block) noexcept {
    block->references.store(1, std::memory_order_relaxed);
    return block;
  }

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
    gpu_queue& queue = queue_of(device);
    queue.reclaim = [](device_id full) { of_gpu(full).free_idle(); };
    return pools->emplace_front(device, &queue);
  }

  allocation* take_idle(std::size_t size_class) noexcept {
    const std::lock_guard lock(mutex_);
    allocation* block = idle_[size_class];
    if (block == nullptr) return nullptr;
    idle_[size_class] = block->next;
    idle_bytes_ -= block->bytes;
    return reset(block);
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

  void destroy(allocation* block) noexcept {
    const std::size_t bytes = block->bytes;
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
  slabs slabs_;
  std::size_t idle_bytes_ = 0;
  std::size_t retained_bytes_ = 0;
};

}  // namespace gradus::detail
