#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <gradus/kernels/gpu/tasks.hpp>
#include <gradus/nn/features.hpp>
#include <gradus/nn/kv_cache.hpp>

namespace gradus {
namespace detail {

struct no_pieces {};

/// Only a GPU attends otherwise for a prompt.
template <class Device>
using prompt_pieces = std::conditional_t<is_gpu<Device>, std::vector<prompt_piece>, no_pieces>;

}  // namespace detail

/// The new tokens of a ragged batch, row after row with no padding: which row each is in, and at which position.
template <known_device Device = cpu>
class packed_batch {
 public:
  /// The positions from each row's length in `cache` up to `lengths[row]`. The cache grows to hold them.
  packed_batch(kv_cache<Device>& cache, std::span<const index_t> lengths) : row_count_(cache.rows()) {
    detail::require_one_per_row("packed_batch", lengths.size(), row_count_);
    index_t count = 0;
    for (index_t row = 0; row < row_count_; ++row) count += std::max<index_t>(0, lengths[row] - cache.length(row));

    auto [places, next] = detail::uninitialised<tensor<shape<dim<>, dim<axis::token>>, std::int32_t, cpu>>({2, count});
    for (index_t row = 0; row < row_count_; ++row) {
      if constexpr (detail::is_gpu<Device>) {
        if (const index_t tokens = lengths[row] - cache.length(row); tokens >= detail::prompt_piece::fewest_tokens)
          core_.push_back({next - detail::device_data(places), tokens, row, cache.length(row)});
      }
      for (index_t position = cache.length(row); position < lengths[row]; ++position, ++next) {
        next[0] = static_cast<std::int32_t>(row);
        next[count] = static_cast<std::int32_t>(position);
      }
    }
    const auto on_device = to<Device>(places);
    rows_ = select<nth<0>>(on_device, 0);
    positions_ = select<nth<0>>(on_device, 1);
    cache.grow(lengths);
  }

  /// The number of tokens.
  [[nodiscard]] index_t size() const noexcept { return rows_.element_count(); }

  /// The number of rows.
  [[nodiscard]] index_t rows() const noexcept { return row_count_; }

  /// The row of each token.
  [[nodiscard]] const token_indices<Device>& row_indices() const noexcept { return rows_; }

  /// Its position in that row.
  [[nodiscard]] const token_indices<Device>& positions() const noexcept { return positions_; }

 private:
  friend detail::access;

  /// Places that a cache of `row_count` rows already has room for.
  packed_batch(index_t row_count, token_indices<Device> rows, token_indices<Device> positions)
      : row_count_(row_count), rows_(std::move(rows)), positions_(std::move(positions)) {}

  index_t row_count_;
  token_indices<Device> rows_;
  token_indices<Device> positions_;
  [[no_unique_address]] detail::prompt_pieces<Device> core_{};
};

namespace detail {

template <class Device>
token_places places_of(const packed_batch<Device>& batch) {
  return {batch.size(), device_data(batch.row_indices()), device_data(batch.positions())};
}

template <class Device>
recurrent_view recurrent_of(const char* operation, const kv_cache<Device>& cache, index_t slot, index_t floats,
                            const packed_batch<Device>& batch) {
  require_one_per_row(operation, batch.rows(), cache.rows());
  return core_of(cache).recurrent(slot, floats, places_of(batch));
}

}  // namespace detail
}  // namespace gradus
