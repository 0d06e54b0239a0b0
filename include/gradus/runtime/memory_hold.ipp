#pragma once

#include <initializer_list>
#include <utility>

#include <gradus/runtime/memory_hold.hpp>
#include <gradus/runtime/memory_pool.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION memory_hold::memory_hold(device_id device) : pool_(&memory_pool::of(device)) { open_ = this; }

GRADUS_DEFINITION memory_hold::~memory_hold() {
  close();
  for (allocation* block : {taken_, kept_}) {
    while (block != nullptr) release(std::exchange(block, block->next));
  }
}

GRADUS_DEFINITION void memory_hold::close() noexcept {
  if (open_ != this) return;
  open_ = nullptr;
  for (allocation* block = taken_; block != nullptr; block = block->next) ++block->references;
}

GRADUS_DEFINITION std::byte* memory_hold::reserve(std::size_t bytes) { return link(kept_, pool_->take(bytes))->data; }

GRADUS_DEFINITION allocation* memory_hold::take(device_id device, std::size_t bytes) {
  memory_pool& pool = memory_pool::of(device);
  if (open_ == nullptr || open_->pool_ != &pool) return pool.take(bytes);
  for (allocation* block = open_->taken_; block != nullptr; block = block->next) {
    if (block->bytes != pool.capacity_for(bytes) || block->references != 0) continue;
    block->references = 1;
    return block;
  }
  return link(open_->taken_, pool.take(bytes));
}

GRADUS_DEFINITION void memory_hold::release(allocation* block) noexcept {
  if (block->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (block->pool == nullptr) {
    delete block;
  } else if (open_ != nullptr && open_->pool_ == block->pool) {
    open_->keep(block);
  } else {
    block->pool->give_back(block);
  }
}

GRADUS_DEFINITION allocation* memory_hold::link(allocation*& list, allocation* block) noexcept {
  block->next = std::exchange(list, block);
  return block;
}

GRADUS_DEFINITION void memory_hold::keep(allocation* freed) noexcept {
  for (const allocation* block = taken_; block != nullptr; block = block->next) {
    if (block == freed) return;
  }
  link(kept_, freed)->references = 1;
}

}  // namespace gradus::detail
