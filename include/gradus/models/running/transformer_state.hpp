#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/hidden_outputs.hpp>
#include <gradus/generation/model/queries.hpp>
#include <gradus/nn/static_cache.hpp>

namespace gradus {

namespace detail {

/// How a model reads its rows while shapes are static.
struct static_reading {
  index_t width;  ///< How many of each row's last tokens a step reads.
  index_t limit;

  template <class Device>
  [[nodiscard]] static_rows of(const sequences<Device>& rows) const {
    return {rows.size(), view_of(rows).states, limit};
  }
};

}  // namespace detail

/// What a pretrained model carries from step to step. It is move-only.
template <known_device Device = cpu>
class transformer_state {
 public:
  kv_cache<Device> cache;                   ///< What the decoder keeps of the tokens that it has read.
  std::optional<kv_cache<Device>> encoded;  ///< The encoder's output, as each decoder layer's keys and values.

  /// After a call that asked for them: the embeddings, and then each layer's output.
  std::vector<hidden_tensor<Device>> hidden_states;
  hidden_tensor<Device> last_hidden_state;  ///< Likewise: the last layer's output after the final norm.

  /// Row i becomes what row `parents[i]` was.
  /// \throws out_of_range if a parent is not a row.
  void reorder(std::span<const index_t> parents) {
    cache.reorder(parents);
    if (encoded) encoded->reorder(parents);
    detail::for_each_hidden(*this, [&](hidden_tensor<Device>& x) { x = index_select<axis::batch>(x, parents); });
  }

  /// A row may go further back than is asked, as in `kv_cache`. The next call then reads more.
  void truncate(std::span<const index_t> lengths) { cache.truncate(lengths); }

  /// How many tokens of a row the cache holds.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t length(index_t row) const { return cache.length(row); }

  /// A copy that goes on by itself, and shares the memory of the past.
  [[nodiscard]] transformer_state fork() const {
    transformer_state copy;
    copy.cache = cache.fork();
    if (encoded) copy.encoded = encoded->fork();
    copy.hidden_states = hidden_states;
    copy.last_hidden_state = last_hidden_state;
    return copy;
  }

 private:
  friend detail::access;
  std::optional<detail::static_reading> core_;  ///< Set while shapes are static.
};

template <class Device>
struct detail::static_shape_support<transformer_state<Device>> {
  static constexpr bool supported = true;

  static bool reserved(const transformer_state<Device>& state) { return core_of(state).has_value(); }

  static void reserve(transformer_state<Device>& state, const sequences<Device>& rows, const static_reservation& room) {
    std::vector<index_t> capacities;
    for (const row_state& row : states_of(rows))
      capacities.push_back(std::min(row.length - 1 + room.steps, room.limit));
    const static_reading reading{room.reread ? *std::max_element(capacities.begin(), capacities.end()) : 1, room.limit};
    core_of(state) = reading;
    // Every step then writes all positions, also those that a window has freed.
    if (room.reread) state.cache.truncate(std::vector<index_t>(capacities.size()));
    reserve_blocks<Device>(core_of(state.cache), reading.of(rows), capacities);
    if (room.retain) retain_memory(Device::id, state.cache.bytes());
  }

  /// The rows of a prompt share the encoder's output, which therefore stays.
  static void follow(transformer_state<Device>& state, const sequences<Device>& rows, const std::int32_t* parents) {
    follow_parents<Device>(core_of(state.cache), core_of(state)->of(rows), parents);
  }

  static void release(transformer_state<Device>& state, const sequences<Device>& rows) {
    std::vector<index_t> lengths;
    for (const row_state& row : states_of(rows)) lengths.push_back(row.length - 1);
    core_of(state.cache).release(lengths);
    core_of(state).reset();
  }
};

}  // namespace gradus
