#pragma once

#include <algorithm>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <utility>

#include <gradus/runtime/allocation.hpp>

namespace gradus::detail {

/// Blocks of a few sizes that are asked for again and again, such as a cache's blocks or the matrices of a model's
/// layers. They are cut from slabs, and so take neither a rounded size nor a call of the driver each. A block's `owner`
/// is its slab. The caller supplies the lock.
class slabs {
 public:
  /// An idle block, or null.
  allocation* take(std::size_t bytes) {
    allocation*& idle = list_of(bytes).idle;
    return idle != nullptr ? std::exchange(idle, idle->next) : nullptr;
  }

  void give_back(allocation* block) noexcept { block->next = std::exchange(list_of(block->bytes).idle, block); }

  /// How many blocks the next slab should have: as many again as there are, up to 64 MB.
  [[nodiscard]] std::size_t next_count(std::size_t bytes) {
    return std::max<std::size_t>(1, std::min(list_of(bytes).count, (std::size_t{64} << 20U) / bytes));
  }

  void add(const std::shared_ptr<std::byte>& slab, std::size_t bytes, std::size_t count, memory_pool* pool) {
    for (std::size_t i = count; i-- > 0; ++list_of(bytes).count)
      give_back(new allocation{.data = slab.get() + i * bytes, .bytes = bytes, .pool = pool, .owner = slab});
  }

  /// Takes out the blocks of every slab that is wholly idle, as a list. Deleting them frees those slabs.
  allocation* remove_idle() noexcept {
    allocation* removed = nullptr;
    for (size_list& list : lists_) {
      for (allocation* rest = std::exchange(list.idle, nullptr); rest != nullptr;) {
        allocation* siblings = take_siblings(rest);
        long count = 0;
        for (const allocation* block = siblings; block != nullptr; block = block->next) ++count;
        const bool is_idle = count == siblings->owner.use_count();
        if (is_idle) list.count -= static_cast<std::size_t>(count);
        while (siblings != nullptr) move_first(siblings, is_idle ? removed : list.idle);
      }
    }
    return removed;
  }

 private:
  struct size_list {
    std::size_t bytes;
    std::size_t count = 0;
    allocation* idle = nullptr;
  };

  size_list& list_of(std::size_t bytes) {
    for (size_list& list : lists_) {
      if (list.bytes == bytes) return list;
    }
    return lists_.emplace_front(size_list{bytes});
  }

  static void move_first(allocation*& from, allocation*& to) noexcept {
    allocation* block = std::exchange(from, from->next);
    block->next = std::exchange(to, block);
  }

  /// The blocks of a list that share a slab with its first.
  static allocation* take_siblings(allocation*& list) noexcept {
    allocation* siblings = nullptr;
    const void* const slab = list->owner.get();
    for (allocation** link = &list; *link != nullptr;) {
      if ((*link)->owner.get() == slab) {
        move_first(*link, siblings);
      } else {
        link = &(*link)->next;
      }
    }
    return siblings;
  }

  std::forward_list<size_list> lists_;
};

}  // namespace gradus::detail
