#pragma once

// How a `kv_cache` serves steps of a fixed shape. To the host it looks full up to what was reserved, and the device
// knows how far each row has come. Once beams have moved, only the device's table says which blocks a row has.

#include <cstdint>
#include <span>

#include <gradus/kernels/portable/layers/static_cache.hpp>
#include <gradus/nn/kv_cache.hpp>
#include <gradus/nn/packed_batch.hpp>

namespace gradus::detail {

/// A copy of every group's table of blocks.
template <class Device>
class table_snapshot {
 public:
  explicit table_snapshot(const cache_rows& cache) : per_row_(cache.table(0).per_row), rows_(cache.size()) {
    const index_t count = std::ssize(cache.places().groups) * rows_ * per_row_;
    copy_ = storage_for<std::byte*>(Device::id, count);
    copy_within(Device::id, copy_.data(), static_cast<const void*>(cache.table(0).blocks),
                count * index_t{sizeof(std::byte*)});
  }

  [[nodiscard]] block_table table(index_t group) const {
    return {copy_.data<std::byte*>() + group * rows_ * per_row_, per_row_};
  }

 private:
  index_t per_row_, rows_;
  storage copy_;
};

/// Gives each row, of which the cache holds all but the last token or else nothing, blocks of its own up to its
/// capacity.
template <class Device>
void reserve_blocks(cache_rows& cache, static_rows rows, std::span<const index_t> capacities) {
  const table_snapshot<Device> before(cache);
  cache.own_recurrent_state();
  cache.grow(capacities);
  for (index_t group = 0; group < std::ssize(cache.places().groups); ++group)
    launch<Device>(inherit_blocks_kernel{rows, 1, nullptr, before.table(group), cache.table(group)});
}

/// Row i, which the cache holds whole, becomes what row `parents[i]` was. The two are equally long.
template <class Device>
void follow_parents(const cache_rows& cache, static_rows rows, const std::int32_t* parents) {
  const auto copy_own_block = [&](block_table table, const recurrent_row* recurrent, index_t bytes) {
    using word = copy_own_block_kernel::word;
    const index_t words = bytes / index_t{sizeof(word)};
    const storage spare = storage_for<word>(Device::id, rows.count * words);
    for (const bool to_spare : {true, false})
      launch<Device>(copy_own_block_kernel{rows, parents, table, recurrent, words, spare.data<word>(), to_spare});
  };
  const table_snapshot<Device> before(cache);
  for (index_t group = 0; group < std::ssize(cache.places().groups); ++group) {
    launch<Device>(inherit_blocks_kernel{rows, 0, parents, before.table(group), cache.table(group)});
    copy_own_block(cache.table(group), nullptr, cache.block_bytes(group));
  }
  if (const index_t bytes = cache.places().recurrent_bytes(); bytes > 0)
    copy_own_block({}, cache.recurrent_on_device(), bytes);
}

template <class Device>
packed_batch<Device> last_places(static_rows rows, index_t width) {
  auto [row_of, row_cells] = uninitialised<token_indices<Device>>({rows.count * width});
  auto [positions, position_cells] = uninitialised<token_indices<Device>>({rows.count * width});
  launch<Device>(last_places_kernel{rows, width, row_cells, position_cells});
  return access::make<packed_batch<Device>>(rows.count, std::move(row_of), std::move(positions));
}

}  // namespace gradus::detail
