#pragma once

// The three containers that the grammar engine is made of. All are flat, so that making a state costs no allocation
// and copying a compiled grammar costs a few memcpy calls.

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <gradus/types/failure.hpp>

namespace gradus::detail {

inline constexpr std::uint32_t no_index = std::numeric_limits<std::uint32_t>::max();

/// A count with no upper bound. Arithmetic on counts saturates at it.
inline constexpr std::uint32_t unbounded = std::numeric_limits<std::uint32_t>::max();

inline constexpr std::size_t max_token_bytes = 2048;

using byte_set = std::bitset<256>;

constexpr std::uint32_t saturated(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, unbounded));
}

template <class Container>
constexpr std::uint32_t size32(const Container& container) {
  return static_cast<std::uint32_t>(container.size());
}

constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32U | low; }

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return hash ^ hash >> 32U;
}

inline std::uint64_t hash_bytes(std::span<const std::byte> bytes) {
  std::uint64_t hash = bytes.size();
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = mix_hash(hash, word);
  }
  std::uint64_t tail = 0;
  for (const std::byte byte : bytes) tail = tail << 8U | std::to_integer<std::uint64_t>(byte);
  return mix_hash(hash, tail);
}

template <class T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// A hash index of values that are stored elsewhere, under consecutive ids.
class id_index {
 public:
  /// The id for which `is_equal` holds, or else `fresh`, which is then entered.
  template <class IsEqual>
  std::uint32_t find_or_add(std::uint64_t hash, std::uint32_t fresh, IsEqual is_equal) {
    if (2 * count_ >= slots_.size()) grow();
    slot& found = probe(static_cast<std::uint32_t>(hash), is_equal);
    if (found.id == no_index) {
      found = {.hash = static_cast<std::uint32_t>(hash), .id = fresh};
      ++count_;
    }
    return found.id;
  }

  template <class IsEqual>
  std::uint32_t find(std::uint64_t hash, IsEqual is_equal) {
    return slots_.empty() ? no_index : probe(static_cast<std::uint32_t>(hash), is_equal).id;
  }

  /// Shrinks too, so that one large use does not make every later clearing slow.
  void clear() {
    if (count_ != 0) slots_.assign(initial_size, slot{});
    count_ = 0;
  }

 private:
  struct slot {
    std::uint32_t hash = 0;
    std::uint32_t id = no_index;
  };
  static constexpr std::size_t initial_size = 64;

  template <class IsEqual>
  slot& probe(std::uint32_t hash, IsEqual is_equal) {
    for (std::size_t i = hash;; ++i) {
      slot& candidate = slots_[i & (slots_.size() - 1)];
      if (candidate.id == no_index || (candidate.hash == hash && is_equal(candidate.id))) return candidate;
    }
  }

  [[gnu::noinline]] void grow() {
    const auto old = std::exchange(slots_, std::vector<slot>(std::max(initial_size, 2 * slots_.size())));
    for (const slot& entry : old) {
      if (entry.id != no_index) probe(entry.hash, [](std::uint32_t) { return false; }) = entry;
    }
  }

  std::vector<slot> slots_;
  std::size_t count_ = 0;
};

/// A map from 64-bit keys.
template <class Value>
class word_map {
 public:
  /// The pointer lasts until the next insertion.
  const Value* find(std::uint64_t key) {
    const std::uint32_t id = index_.find(mix_hash(0, key), has(key));
    return id == no_index ? nullptr : &entries_[id].second;
  }

  /// False, and no change, if the key is already there.
  bool insert(std::uint64_t key, Value value = {}) {
    if (index_.find_or_add(mix_hash(0, key), size32(entries_), has(key)) != entries_.size()) return false;
    entries_.emplace_back(key, std::move(value));
    return true;
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  void clear() {
    index_.clear();
    entries_.clear();
  }

 private:
  auto has(std::uint64_t key) const {
    return [this, key](std::uint32_t id) { return entries_[id].first == key; };
  }

  id_index index_;
  std::vector<std::pair<std::uint64_t, Value>> entries_;
};

using word_set = word_map<bool>;

/// Gives equal lists one id. Ids count up from zero.
template <class T>
class list_table {
  static_assert(std::has_unique_object_representations_v<T>, "lists are hashed as bytes");

 public:
  static constexpr std::size_t max_bytes = std::size_t{1} << 29U;

  /// `list` must not lie in this table.
  std::uint32_t intern(std::span<const T> list) {
    if (bytes() > max_bytes) {
      fail(failure_code::limit_exceeded, "grammar: the automaton's states take more than ", max_bytes >> 20U, " MiB");
    }
    const std::uint32_t id = index_.find_or_add(hash_bytes(std::as_bytes(list)), size(), [&](std::uint32_t other) {
      const std::span<const T> stored = (*this)[other];
      return std::equal(stored.begin(), stored.end(), list.begin(), list.end());
    });
    if (id == size()) {
      items_.insert(items_.end(), list.begin(), list.end());
      ends_.push_back(size32(items_));
    }
    return id;
  }

  /// The span lasts until the next `intern`.
  std::span<const T> operator[](std::uint32_t id) const {
    return {items_.data() + ends_[id], items_.data() + ends_[id + 1]};
  }

  [[nodiscard]] std::vector<T> copy(std::uint32_t id) const {
    return {items_.begin() + ends_[id], items_.begin() + ends_[id + 1]};
  }

  [[nodiscard]] std::uint32_t size() const { return size32(ends_) - 1; }
  [[nodiscard]] std::size_t bytes() const { return items_.size() * sizeof(T); }

 private:
  id_index index_;
  std::vector<T> items_;
  std::vector<std::uint32_t> ends_{0};
};

}  // namespace gradus::detail
