#pragma once

// Flat look-up tables. A node-based map spends more on its 100,000 allocations than the rest of loading takes.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

inline constexpr token_id no_token = -1;

/// A map from pairs of non-negative integers, with open addressing.
template <class Value>
class pair_map {
 public:
  explicit pair_map(std::size_t expected_size = 0) : slots_(std::bit_ceil(2 * expected_size + 2)) {}

  /// A default value if the pair is absent.
  [[nodiscard]] const Value& find(std::int32_t first, std::int32_t second) const {
    return slots_[place_of(key_of(first, second))].value;
  }

  Value& find_or_add(std::int32_t first, std::int32_t second) {
    if (2 * size_ >= slots_.size()) grow();
    const std::uint64_t key = key_of(first, second);
    slot& found = slots_[place_of(key)];
    if (std::exchange(found.key, key) == vacant) ++size_;
    return found.value;
  }

 private:
  static constexpr std::uint64_t vacant = ~std::uint64_t{0};

  struct slot {
    std::uint64_t key = vacant;
    Value value{};
  };

  static std::uint64_t key_of(std::int32_t first, std::int32_t second) {
    return static_cast<std::uint64_t>(first) << 32 | static_cast<std::uint32_t>(second);
  }

  [[nodiscard]] std::size_t place_of(std::uint64_t key) const {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const std::uint64_t mask = slots_.size() - 1;
    std::size_t at = key * golden_ratio >> std::countl_zero(mask);
    while (slots_[at].key != key && slots_[at].key != vacant) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    for (const slot& moved : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
      if (moved.key != vacant) slots_[place_of(moved.key)] = moved;
    }
  }

  std::vector<slot> slots_;
  std::size_t size_ = 0;
};

/// Finds every key that a text starts with.
class prefix_tree {
 public:
  explicit prefix_tree(std::size_t expected_nodes = 0) : edges_(expected_nodes) {}

  /// `value` is not negative. An empty key is never found.
  void add(std::string_view key, std::int32_t value) {
    std::int32_t node = 0;
    for (std::size_t at = 0; at < key.size(); ++at) {
      edge& next = edges_.find_or_add(node, byte_at(key, at));
      if (next.node == 0) next.node = ++last_node_;
      if (last_node_ > max_prefix_count) {
        fail(failure_code::limit_exceeded, "the tokens have more than ", max_prefix_count, " different prefixes");
      }
      if (at + 1 == key.size()) next.value = value;
      node = next.node;
    }
  }

  /// Calls `visit(size, value)`, for the shortest key first.
  template <class Visitor>
  void for_each_prefix(std::string_view text, Visitor visit) const {
    std::int32_t node = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const edge& next = edges_.find(node, byte_at(text, at));
      if (next.node == 0) return;
      if (next.value >= 0) visit(at + 1, next.value);
      node = next.node;
    }
  }

  /// Whether some key starts with `text`.
  [[nodiscard]] bool has_key_starting_with(std::string_view text) const {
    std::int32_t node = 0;
    return std::ranges::all_of(text, [&](unsigned char byte) { return (node = edges_.find(node, byte).node) != 0; });
  }

 private:
  struct edge {
    std::int32_t node = 0;  ///< No edge leads to the root, so 0 marks a missing one.
    std::int32_t value = -1;
  };

  pair_map<edge> edges_;
  std::int32_t last_node_ = 0;
};

/// Tokens and their ids, both ways.
class token_table {
 public:
  /// There is room for `count` calls of `add`.
  explicit token_table(std::size_t count = 0) : slots_(std::bit_ceil(2 * count + 2)) { places_.reserve(count); }

  /// A token that is added twice is found under its later id.
  void add(std::string_view token, token_id id) {
    check_token_size(token);
    if (id < 0) fail(failure_code::bad_format, "token id ", id, " is negative");
    if (id >= max_token_count) fail(failure_code::limit_exceeded, "token id ", id, " is not below ", max_token_count);
    check_total_size(bytes_.size() + token.size());
    if (holds(id)) fail(failure_code::bad_format, "two tokens have the id ", id);

    places_.resize(std::max(places_.size(), static_cast<std::size_t>(id) + 1));
    places_[static_cast<std::size_t>(id)] = {static_cast<std::uint32_t>(bytes_.size()),
                                             static_cast<std::uint32_t>(token.size())};
    bytes_ += token;
    const std::uint32_t hash = hash_of(token);
    slots_[place_of(token, hash)] = {hash, id};
  }

  /// `no_token` if it is absent.
  [[nodiscard]] token_id find(std::string_view token) const { return slots_[place_of(token, hash_of(token))].id; }

  [[nodiscard]] bool holds(token_id id) const {
    return id >= 0 && id < end_id() && places_[static_cast<std::size_t>(id)].offset != unused;
  }

  /// The table holds `id`.
  [[nodiscard]] std::string_view operator[](token_id id) const {
    const place& found = places_[static_cast<std::size_t>(id)];
    return {bytes_.data() + found.offset, found.size};
  }

  /// One more than the highest id.
  [[nodiscard]] token_id end_id() const { return static_cast<token_id>(places_.size()); }

 private:
  static constexpr std::uint32_t unused = ~std::uint32_t{0};

  struct place {
    std::uint32_t offset = unused;
    std::uint32_t size = 0;
  };

  struct slot {
    std::uint32_t hash = 0;
    token_id id = no_token;
  };

  static std::uint32_t hash_of(std::string_view token) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(token));
  }

  [[nodiscard]] std::size_t place_of(std::string_view token, std::uint32_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
      const slot& tried = slots_[at];
      if (tried.id == no_token || (tried.hash == hash && (*this)[tried.id] == token)) return at;
    }
  }

  std::string bytes_;
  std::vector<place> places_;
  std::vector<slot> slots_;
};

}  // namespace gradus::detail::tokenizing
