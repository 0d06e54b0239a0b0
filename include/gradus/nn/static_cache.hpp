#pragma once

// How a `kv_cache` serves steps of a fixed shape. To the host it looks full up to what was reserved, and the device
// knows how far each row has come. Once beams have moved, only the device's table says which blocks a row has.

#include <cstdint>
#include <span>

#include <gradus/kernels/portable/layers/static_cache.hpp>
#include <gradus/nn/kv_cache.hpp>
#include <gradus/nn/packed_batch.hpp>

namespace gradus::detail {

template <class Device>
storage snapshot_of(const kv_cache<Device>& cache) {
  const block_table table = core_of(cache).table();
  storage copy = storage_for<std::byte*>(Device::id, cache.rows() * table.per_row);
  copy_within(Device::id, copy.data(), static_cast<const void*>(table.blocks),
              cache.rows() * table.per_row * index_t{sizeof(std::byte*)});
  return copy;
}

/// Gives each row, of which the cache holds all but the last token, blocks of its own up to its capacity.
template <class Device>
void reserve_blocks(kv_cache<Device>& cache, static_rows rows, std::span<const index_t> capacities) {
  const storage before = snapshot_of(cache);
  const block_table from{before.data<std::byte*>(), core_of(cache).table().per_row};
  cache.grow(capacities);
  launch<Device>(inherit_blocks_kernel{rows, 1, nullptr, from, core_of(cache).table()});
}

/// Row i, which the cache holds whole, becomes what row `parents[i]` was. The two are equally long.
template <class Device>
void follow_parents(kv_cache<Device>& cache, static_rows rows, const std::int32_t* parents) {
  using word = copy_last_block_kernel::word;
  const block_table table = core_of(cache).table();
  const storage before = snapshot_of(cache);
  launch<Device>(inherit_blocks_kernel{rows, 0, parents, {before.data<std::byte*>(), table.per_row}, table});

  const index_t words = core_of(cache).block_bytes() / index_t{sizeof(word)};
  const storage spare = storage_for<word>(Device::id, rows.count * words);
  for (const bool to_spare : {true, false}) {
    launch<Device>(copy_last_block_kernel{rows, parents, table, words, spare.data<word>(), to_spare});
  }
}

template <class Device>
packed_batch<Device> last_places(static_rows rows, index_t width) {
  auto [row_of, row_cells] = uninitialised<token_indices<Device>>({rows.count * width});
  auto [positions, position_cells] = uninitialised<token_indices<Device>>({rows.count * width});
  launch<Device>(last_places_kernel{rows, width, row_cells, position_cells});
  return access::make<packed_batch<Device>>(rows.count, std::move(row_of), std::move(positions));
}

}  // namespace gradus::detail
