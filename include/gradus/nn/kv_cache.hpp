#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

#include <gradus/nn/cache_blocks.hpp>
#include <gradus/types/access.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// The keys and values of a batch of rows, each with its own length. Rows with a common past share its blocks, and a
/// shared block is copied only when a row writes to it. So reordering beams and forking cost next to nothing.
template <known_device Device = cpu>
class kv_cache {
 public:
  kv_cache() = default;
  kv_cache(cache_layout layout, index_t rows, cache_options options = {}) : core_{layout, std::move(options)} {
    if (rows < 0 || layout.layers < 0 || layout.kv_heads < 0 || layout.head_size < 0) {
      detail::fail(failure_code::invalid_argument, "kv_cache: a size is negative: ", rows, " rows, ", layout.layers,
                   " layers, ", layout.kv_heads, " heads of ", layout.head_size);
    }
    core_.rows.resize(static_cast<std::size_t>(rows));
    if (!core_.options.counter) core_.options.counter = std::make_shared<std::atomic<index_t>>(0);
    core_.upload_table();
  }
  kv_cache(kv_cache&&) noexcept = default;
  kv_cache& operator=(kv_cache&&) noexcept = default;
  kv_cache& operator=(const kv_cache&) = delete;
  ~kv_cache() = default;

  /// An independent cache with the same contents. The two count against one byte limit.
  [[nodiscard]] kv_cache fork() const { return *this; }

  [[nodiscard]] const cache_layout& layout() const noexcept { return core_.layout; }
  [[nodiscard]] cache_format format() const noexcept { return core_.options.format; }
  [[nodiscard]] index_t rows() const noexcept { return std::ssize(core_.rows); }
  [[nodiscard]] index_t length(index_t row) const {
    return core_.rows[detail::checked_row("kv_cache", row, rows())].length;
  }

  /// The memory that this cache holds, with its forks and all others that have its counter.
  [[nodiscard]] index_t bytes() const noexcept { return core_.options.counter ? core_.options.counter->load() : 0; }

  /// Makes room for each row to reach its new length, and takes that length on. Every layer is then to be written.
  void grow(std::span<const index_t> lengths);

  /// Forgets all but the first `lengths[row]` positions of each row.
  void truncate(std::span<const index_t> lengths);

  /// Row i becomes what row `parents[i]` was. Parents may repeat, or be left out.
  void reorder(std::span<const index_t> parents);

 private:
  friend detail::access;

  kv_cache(const kv_cache&) = default;

  detail::block_rows<Device> core_;
};

template <known_device Device>
void kv_cache<Device>::grow(std::span<const index_t> lengths) {
  detail::require_one_per_row("kv_cache: grow", lengths.size(), rows());
  for (std::size_t i = 0; i < core_.rows.size(); ++i) core_.make_room(core_.rows[i], lengths[i]);
  for (std::size_t i = 0; i < core_.rows.size(); ++i) core_.rows[i].length = std::max(core_.rows[i].length, lengths[i]);
  core_.upload_table();
}

template <known_device Device>
void kv_cache<Device>::truncate(std::span<const index_t> lengths) {
  detail::require_one_per_row("kv_cache: truncate", lengths.size(), rows());
  for (std::size_t i = 0; i < core_.rows.size(); ++i) {
    core_.rows[i].length = std::clamp<index_t>(lengths[i], 0, core_.rows[i].length);
    core_.rows[i].blocks.resize(core_.blocks_for(core_.rows[i].length));
  }
  core_.upload_table();
}

template <known_device Device>
void kv_cache<Device>::reorder(std::span<const index_t> parents) {
  detail::reorder_rows("kv_cache", core_.rows, parents);
  core_.upload_table();
}

GRADUS_COMPILED_CLASS(kv_cache)

}  // namespace gradus
