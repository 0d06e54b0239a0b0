#pragma once

#include <vector>

#include <gradus/types/access.hpp>
#include <gradus/types/extents.hpp>

namespace gradus {

/// Layers that all attend alike.
struct cache_layout {
  index_t layers = 0;     ///< How many there are.
  index_t kv_heads = 0;   ///< Their heads of keys, and of values.
  index_t head_size = 0;  ///< The features of one head.
};

/// The sizes of one layer's keys and values.
struct attention_layout {
  index_t kv_heads = 0;   ///< Its heads of keys, and of values.
  index_t head_size = 0;  ///< The features of one head.
  index_t window = 0;     ///< How many positions a query sees, its own included. Earlier ones are freed. 0 means all.

  /// Whether all members are equal.
  bool operator==(const attention_layout&) const = default;
};

namespace detail {

/// Where each layer's state lies. Layers with one window form a group, and a block holds sixteen positions of a group.
struct state_places {
  struct attention_slot {
    attention_layout sizes;
    index_t group, offset;

    bool operator==(const attention_slot&) const = default;
  };

  struct block_group {
    index_t window, elements;

    bool operator==(const block_group&) const = default;
  };

  std::vector<attention_slot> attention;
  std::vector<block_group> groups;
  std::vector<index_t> recurrent_ends;  ///< In floats, within a row's one block of recurrent state.
  index_t reread_length = 0;            ///< If not 0, what a longer row holds is of no use to a row this short.

  bool operator==(const state_places&) const = default;

  [[nodiscard]] index_t recurrent_bytes() const noexcept {
    return recurrent_ends.empty() ? 0 : recurrent_ends.back() * index_t{sizeof(float)};
  }
};

}  // namespace detail

/// What a model keeps for each row, layer by layer. Each layer adds its state, and is given the slot by which it finds
/// that in a `kv_cache`. A layer that shares another's keys and values uses that one's slot.
class state_layout {
 public:
  state_layout() = default;

  /// Layer i has slot i.
  /// \throws invalid_argument if a size is negative.
  explicit state_layout(const cache_layout& alike);

  /// Adds a layer that attends, and gives its slot.
  /// \throws invalid_argument if a size is negative.
  index_t add_attention(const attention_layout& sizes);

  /// State of a fixed size, which each token replaces. Its slots are numbered apart from those of attention.
  /// \throws invalid_argument if `floats` is negative.
  index_t add_recurrent(index_t floats);

  /// Whether no layer has been added.
  [[nodiscard]] bool empty() const noexcept { return core_.attention.empty() && core_.recurrent_ends.empty(); }

 private:
  friend detail::access;

  detail::state_places core_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/nn/state_layout.ipp>
#endif
