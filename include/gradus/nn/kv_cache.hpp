#pragma once

#include <span>
#include <utility>

#include <gradus/nn/cache_rows.hpp>
#include <gradus/runtime/graph.hpp>
#include <gradus/types/access.hpp>

namespace gradus {

/// The keys and values of a batch of rows, each with its own length, and any recurrent state. Rows with a common past
/// share its blocks, and a shared block is copied only when a row writes to it. So reordering beams and forking cost
/// next to nothing.
template <known_device Device = cpu>
class kv_cache {
 public:
  kv_cache() = default;

  /// Empty rows, for layers that all attend alike.
  /// \throws invalid_argument if a size is negative.
  kv_cache(cache_layout layout, index_t rows, cache_options options = {})
      : kv_cache(state_layout(layout), rows, std::move(options)) {
    layout_ = layout;
  }

  /// For layers that differ.
  template <std::same_as<state_layout> Layout>
  kv_cache(const Layout& layers, index_t rows, cache_options options = {})
      : core_(Device::id, detail::core_of(layers), rows, std::move(options)) {
    if (!core_.places().attention.empty()) layout_ = layout(0);
  }
  kv_cache(kv_cache&&) noexcept = default;
  kv_cache& operator=(kv_cache&&) noexcept = default;
  kv_cache& operator=(const kv_cache&) = delete;
  ~kv_cache() = default;

  /// An independent cache with the same contents. The two count against one byte limit.
  [[nodiscard]] kv_cache fork() const { return *this; }

  /// The sizes of the first layer that attends.
  [[nodiscard]] const cache_layout& layout() const noexcept { return layout_; }

  /// The sizes of the layer with this slot.
  [[nodiscard]] cache_layout layout(index_t slot) const {
    const attention_layout& sizes = core_.slot(slot).sizes;
    return {std::ssize(core_.places().attention), sizes.kv_heads, sizes.head_size};
  }

  /// The format of its keys and values.
  [[nodiscard]] cache_format format() const noexcept { return core_.options().format; }

  /// The number of rows.
  [[nodiscard]] index_t rows() const noexcept { return core_.size(); }

  /// How many tokens a row holds.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t length(index_t row) const {
    if constexpr (!std::same_as<Device, cpu>) detail::graph::note_host_length(Device::id);
    return core_.length(row);
  }

  /// The memory that this cache holds, with its forks and all others that have its counter.
  [[nodiscard]] index_t bytes() const noexcept { return core_.options().counter ? core_.options().counter->load() : 0; }

  /// Makes room for each row to reach its new length, and takes that length on. Every layer is then to be written.
  void grow(std::span<const index_t> lengths) { core_.grow(lengths); }

  /// Forgets all but the first `lengths[row]` positions of each row. With recurrent state, or a window that has freed
  /// what the row would need, it goes further back; `length` tells how far.
  void truncate(std::span<const index_t> lengths) { core_.truncate(lengths); }

  /// Row i becomes what row `parents[i]` was. Parents may repeat, or be left out.
  void reorder(std::span<const index_t> parents) { core_.reorder(parents); }

 protected:
  kv_cache(const kv_cache&) = default;

 private:
  friend detail::access;

  detail::cache_rows core_;
  cache_layout layout_;
};

/// A cache whose heads are known in its type, so that the compiler checks what is written to it and asked of it.
template <index_t KvHeads, index_t HeadSize, known_device Device = cpu>
class sized_cache : public kv_cache<Device> {
 public:
  sized_cache() = default;

  /// Empty rows, for this many layers.
  /// \throws invalid_argument if a size is negative.
  sized_cache(index_t layers, index_t rows, cache_options options = {})
      : kv_cache<Device>({layers, KvHeads, HeadSize}, rows, std::move(options)) {}
  sized_cache(sized_cache&&) noexcept = default;
  sized_cache& operator=(sized_cache&&) noexcept = default;
  sized_cache& operator=(const sized_cache&) = delete;
  ~sized_cache() = default;

  /// A copy that goes on by itself, as in `kv_cache`.
  [[nodiscard]] sized_cache fork() const { return *this; }

 private:
  sized_cache(const sized_cache&) = default;
};

}  // namespace gradus
