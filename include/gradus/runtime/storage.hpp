#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include <gradus/runtime/memory_pool.hpp>

namespace gradus::detail {

/// Keeps from the pool every block that this thread takes or frees between construction and `close()`, for as long as
/// it lives. Recorded kernels hold the addresses of those blocks.
class memory_hold {
 public:
  explicit memory_hold(device_id device) : pool_(&memory_pool::of(device)) { open_ = this; }
  memory_hold(const memory_hold&) = delete;
  memory_hold& operator=(const memory_hold&) = delete;
  ~memory_hold() {
    close();
    for (allocation* block : {taken_, kept_}) {
      while (block != nullptr) release(std::exchange(block, block->next));
    }
  }

  void close() noexcept {
    if (open_ != this) return;
    open_ = nullptr;
    for (allocation* block = taken_; block != nullptr; block = block->next) ++block->references;
  }

  /// Memory that nothing else is ever given.
  std::byte* reserve(std::size_t bytes) { return link(kept_, pool_->take(bytes))->data; }

  [[gnu::noinline]] static allocation* take(device_id device, std::size_t bytes) {
    memory_pool& pool = memory_pool::of(device);
    if (open_ == nullptr || open_->pool_ != &pool) return pool.take(bytes);
    for (allocation* block = open_->taken_; block != nullptr; block = block->next) {
      if (block->size_class != memory_pool::class_of(bytes) || block->references != 0) continue;
      block->references = 1;
      return block;
    }
    return link(open_->taken_, pool.take(bytes));
  }

  [[gnu::noinline]] static void release(allocation* block) noexcept {
    if (block->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    if (block->pool == nullptr) {
      delete block;
    } else if (open_ != nullptr && open_->pool_ == block->pool) {
      open_->keep(block);
    } else {
      block->pool->give_back(block);
    }
  }

 private:
  static allocation* link(allocation*& list, allocation* block) noexcept {
    block->next = std::exchange(list, block);
    return block;
  }

  /// A block from before the hold has contents that every replay reads, so it must not serve as a temporary.
  void keep(allocation* freed) noexcept {
    for (const allocation* block = taken_; block != nullptr; block = block->next) {
      if (block == freed) return;
    }
    link(kept_, freed)->references = 1;
  }

  static inline thread_local memory_hold* open_ = nullptr;
  memory_pool* pool_;
  allocation* taken_ = nullptr;
  allocation* kept_ = nullptr;
};

/// Shared ownership of a block of device memory.
class storage {
 public:
  storage() = default;
  storage(device_id device, index_t bytes) : block_(memory_hold::take(device, static_cast<std::size_t>(bytes))) {}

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

}  // namespace gradus::detail
