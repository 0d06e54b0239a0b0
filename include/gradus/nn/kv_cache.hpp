#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/kernels/launch.hpp>
#include <gradus/kernels/portable/fixed_cache.hpp>
#include <gradus/kernels/transfer.hpp>
#include <gradus/types/cache_options.hpp>
#include <gradus/types/rows.hpp>

namespace gradus {

struct cache_layout {
  index_t layers = 0;
  index_t heads = 0;
  index_t head_size = 0;
};

namespace detail {

template <class Visitor>
void with_cache_element(cache_format format, const Visitor& visit) {
  switch (format) {
    case cache_format::f16: return visit.template operator()<f16>();
    case cache_format::fp8: return visit.template operator()<fp8>();
    default: return visit.template operator()<float>();
  }
}

inline index_t cache_block_bytes(const cache_layout& layout, cache_format format) {
  index_t bytes = layout.layers * layout.heads * 2 * round_up(layout.head_size, panel_width);
  with_cache_element(format, [&]<class T>() { bytes *= block_length * index_t{sizeof(T)}; });
  return bytes;
}

/// Sixteen positions of every layer, counted against the bytes of a cache and its forks for as long as it lives.
class cache_block {
 public:
  cache_block(device_id device, index_t bytes, index_t limit, std::shared_ptr<std::atomic<index_t>> used)
      : memory_(device, bytes), bytes_(bytes), used_(std::move(used)) {
    if (used_->fetch_add(bytes) + bytes > limit && limit > 0) {
      fail(failure_code::limit_exceeded, "kv_cache: ", used_->fetch_sub(bytes), " bytes are needed, but the limit is ",
           limit);
    }
  }
  cache_block(const cache_block&) = delete;
  cache_block& operator=(const cache_block&) = delete;
  ~cache_block() { used_->fetch_sub(bytes_); }

  [[nodiscard]] std::byte* data() const noexcept { return memory_.data(); }

 private:
  storage memory_;
  index_t bytes_;
  std::shared_ptr<std::atomic<index_t>> used_;
};

}  // namespace detail

/// The keys and values of a batch of rows, each with its own length. Rows with a common past share its blocks, and a
/// shared block is copied only when a row writes to it. So reordering beams and forking cost next to nothing.
template <known_device Device = cpu>
class kv_cache {
 public:
  kv_cache() = default;
  kv_cache(cache_layout layout, index_t rows, cache_options options = {})
      : layout_(layout), options_(std::move(options)), rows_(static_cast<std::size_t>(rows)) {
    if (!options_.counter) options_.counter = std::make_shared<std::atomic<index_t>>(0);
    publish();
  }
  kv_cache(kv_cache&&) noexcept = default;
  kv_cache& operator=(kv_cache&&) noexcept = default;
  kv_cache& operator=(const kv_cache&) = delete;
  ~kv_cache() = default;

  /// An independent cache with the same contents. The two count against one byte limit.
  [[nodiscard]] kv_cache fork() const { return *this; }

  [[nodiscard]] const cache_layout& layout() const noexcept { return layout_; }
  [[nodiscard]] cache_format format() const noexcept { return options_.format; }
  [[nodiscard]] index_t rows() const noexcept { return std::ssize(rows_); }
  [[nodiscard]] index_t length(index_t row) const { return rows_[detail::checked_row("kv_cache", row, rows())].length; }

  /// The memory that this cache holds, with its forks and all others that have its counter.
  [[nodiscard]] index_t bytes() const noexcept { return options_.counter ? options_.counter->load() : 0; }

  /// Makes room for each row to reach its new length, and takes that length on. Every layer is then to be written.
  void grow(std::span<const index_t> lengths) {
    detail::require_one_per_row("kv_cache: grow", lengths.size(), rows());
    for (std::size_t i = 0; i < rows_.size(); ++i) make_room(rows_[i], lengths[i]);
    for (std::size_t i = 0; i < rows_.size(); ++i) rows_[i].length = std::max(rows_[i].length, lengths[i]);
    publish();
  }

  /// Forgets all but the first `lengths[row]` positions of each row.
  void truncate(std::span<const index_t> lengths) {
    detail::require_one_per_row("kv_cache: truncate", lengths.size(), rows());
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].length = std::clamp<index_t>(lengths[i], 0, rows_[i].length);
      rows_[i].blocks.resize(blocks_for(rows_[i].length));
    }
    publish();
  }

  /// Row i becomes what row `parents[i]` was. Parents may repeat, or be left out.
  void reorder(std::span<const index_t> parents) {
    detail::reorder_rows("kv_cache", rows_, parents);
    publish();
  }

  // The rest serves the library's models and layers.

  /// Takes the rows of several caches, in order, until `hand_back`. New blocks count against the first one's limit.
  [[nodiscard]] static kv_cache joined(std::span<kv_cache* const> parts) {
    kv_cache all(parts.front()->layout_, 0, parts.front()->options_);
    for (kv_cache* part : parts) {
      if (part->format() != all.format() || part->block_bytes() != all.block_bytes())
        detail::fail(failure_code::invalid_argument, "kv_cache: caches of different formats cannot be read together");
      std::move(part->rows_.begin(), part->rows_.end(), std::back_inserter(all.rows_));
    }
    all.publish();
    return all;
  }

  void hand_back(std::span<kv_cache* const> parts) && {
    for (auto next = rows_.begin(); kv_cache * part : parts) {
      for (row_blocks& row : part->rows_) row = std::move(*next++);
      part->publish();
    }
  }

  [[nodiscard]] index_t block_bytes() const { return detail::cache_block_bytes(layout_, format()); }
  [[nodiscard]] detail::block_table table() const noexcept { return {table_.data<std::byte*>(), blocks_per_row_}; }

  template <class T>
  [[nodiscard]] detail::cache_view<T> view(index_t layer) const {
    detail::checked_row("kv_cache: layer", layer, layout_.layers);
    const auto* lengths = reinterpret_cast<const std::int32_t*>(table_.data<std::byte*>() + rows() * blocks_per_row_);
    return {table_.data<std::byte*>(), blocks_per_row_, lengths, layer, layout_.heads, layout_.head_size};
  }

 private:
  struct row_blocks {
    std::vector<std::shared_ptr<detail::cache_block>> blocks;
    index_t length = 0;
  };

  kv_cache(const kv_cache&) = default;

  static std::size_t blocks_for(index_t length) {
    return static_cast<std::size_t>(detail::divide_up(length, detail::block_length));
  }

  void make_room(row_blocks& row, index_t length) {
    if (length <= row.length) return;
    const auto new_block = [&] {
      return std::make_shared<detail::cache_block>(Device::id, block_bytes(), options_.max_bytes, options_.counter);
    };
    row.blocks.resize(blocks_for(row.length));
    if (row.length % detail::block_length != 0 && row.blocks.back().use_count() > 1) {
      auto own = new_block();
      detail::copy_within(Device::id, own->data(), row.blocks.back()->data(), block_bytes());
      row.blocks.back() = std::move(own);
    }
    while (row.blocks.size() < blocks_for(length)) row.blocks.push_back(new_block());
  }

  /// Gives the device the table of blocks, followed by the lengths.
  void publish() {
    blocks_per_row_ = 0;
    for (const row_blocks& row : rows_) blocks_per_row_ = std::max<index_t>(blocks_per_row_, blocks_for(row.length));
    const index_t bytes = rows() * (blocks_per_row_ + 1) * index_t{sizeof(std::byte*)};
    detail::storage table(cpu::id, bytes);
    auto* blocks = table.data<std::byte*>();
    auto* lengths = reinterpret_cast<std::int32_t*>(blocks + rows() * blocks_per_row_);
    for (const row_blocks& row : rows_) {
      for (std::size_t i = 0; i < blocks_for(row.length); ++i) blocks[i] = row.blocks[i]->data();
      blocks += blocks_per_row_;
      *lengths++ = static_cast<std::int32_t>(row.length);
    }
    const std::span<const std::byte> on_host(table.data(), static_cast<std::size_t>(bytes));
    table_ = std::same_as<Device, cpu> ? std::move(table) : detail::uploaded(Device::id, on_host);
  }

  cache_layout layout_;
  cache_options options_;
  std::vector<row_blocks> rows_;
  detail::storage table_;
  index_t blocks_per_row_ = 0;
};

}  // namespace gradus
