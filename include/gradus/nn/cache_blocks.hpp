#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/kernels/portable/layers/static_cache.hpp>
#include <gradus/runtime/launch.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/cache_options.hpp>
#include <gradus/types/rows.hpp>

namespace gradus {

struct cache_layout {
  index_t layers = 0;
  index_t kv_heads = 0;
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
  index_t bytes = layout.layers * layout.kv_heads * 2 * round_up(layout.head_size, panel_width);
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

/// The core of `kv_cache`: each row's blocks, and the table of them that kernels read.
template <class Device>
struct block_rows {
  struct row {
    std::vector<std::shared_ptr<cache_block>> blocks;
    index_t length = 0;
  };

  cache_layout layout{};
  cache_options options{};
  std::vector<row> rows{};
  storage device_table{};  ///< On the device: the table of blocks, followed by the lengths.
  index_t blocks_per_row = 0;

  static std::size_t blocks_for(index_t length) { return static_cast<std::size_t>(divide_up(length, block_length)); }

  [[nodiscard]] index_t block_bytes() const { return cache_block_bytes(layout, options.format); }
  [[nodiscard]] block_table table() const noexcept { return {device_table.data<std::byte*>(), blocks_per_row}; }

  template <class T>
  [[nodiscard]] cache_view<T> view(index_t layer) const {
    checked_row("kv_cache: layer", layer, layout.layers);
    auto* const blocks = device_table.data<std::byte*>();
    const auto* lengths = reinterpret_cast<const std::int32_t*>(blocks + std::ssize(rows) * blocks_per_row);
    return {blocks, blocks_per_row, lengths, layer, layout.kv_heads, layout.head_size};
  }

  void make_room(row& grown, index_t length) const {
    if (length <= grown.length) return;
    const auto new_block = [&] {
      return std::make_shared<cache_block>(Device::id, block_bytes(), options.max_bytes, options.counter);
    };
    grown.blocks.resize(blocks_for(grown.length));
    if (grown.length % block_length != 0 && grown.blocks.back().use_count() > 1) {
      auto own = new_block();
      copy_within(Device::id, own->data(), grown.blocks.back()->data(), block_bytes());
      grown.blocks.back() = std::move(own);
    }
    while (grown.blocks.size() < blocks_for(length)) grown.blocks.push_back(new_block());
  }

  void upload_table() {
    blocks_per_row = 0;
    for (const row& each : rows) blocks_per_row = std::max<index_t>(blocks_per_row, blocks_for(each.length));
    const index_t bytes = std::ssize(rows) * (blocks_per_row + 1) * index_t{sizeof(std::byte*)};
    storage on_host(cpu::id, bytes);
    auto* blocks = on_host.data<std::byte*>();
    auto* lengths = reinterpret_cast<std::int32_t*>(blocks + std::ssize(rows) * blocks_per_row);
    for (const row& each : rows) {
      for (std::size_t i = 0; i < blocks_for(each.length); ++i) blocks[i] = each.blocks[i]->data();
      blocks += blocks_per_row;
      *lengths++ = static_cast<std::int32_t>(each.length);
    }
    const std::span<const std::byte> content(on_host.data(), static_cast<std::size_t>(bytes));
    device_table = std::same_as<Device, cpu> ? std::move(on_host) : uploaded(Device::id, content);
  }

  /// Takes the rows of several caches, in order, until `hand_back`. New blocks count against the first one's limit.
  [[nodiscard]] static block_rows joined(std::span<block_rows* const> parts) {
    block_rows all{parts.front()->layout, parts.front()->options};
    for (block_rows* part : parts) {
      if (part->options.format != all.options.format || part->block_bytes() != all.block_bytes())
        fail(failure_code::invalid_argument, "kv_cache: caches of different formats cannot be read together");
      std::move(part->rows.begin(), part->rows.end(), std::back_inserter(all.rows));
    }
    all.upload_table();
    return all;
  }

  void hand_back(std::span<block_rows* const> parts) {
    for (auto next = rows.begin(); block_rows * part : parts) {
      for (row& each : part->rows) each = std::move(*next++);
      part->upload_table();
    }
  }
};

}  // namespace detail
}  // namespace gradus
