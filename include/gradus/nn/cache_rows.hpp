#pragma once

// The core of `kv_cache`: each row's blocks, and the table of them that kernels read.
//
// Recurrent state cannot be cut back, and neither can a window that has freed its past. So such a row keeps marks:
// lengths at which it holds on to all that it needs to go on. Cutting it back takes it to a mark, or else to its start,
// and the model then reads the rest again. On `cpu` that gives the same bits.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <gradus/kernels/portable/layers/static_cache.hpp>
#include <gradus/nn/state_layout.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/types/cache_options.hpp>
#include <gradus/types/rows.hpp>

namespace gradus::detail {

template <class Visitor>
void with_cache_element(cache_format format, const Visitor& visit) {
  switch (format) {
    case cache_format::f16: return visit.template operator()<f16>();
    case cache_format::fp8: return visit.template operator()<fp8>();
    default: return visit.template operator()<float>();
  }
}

/// The most that one row can hold on its way to `length`, if it is read `chunk` tokens at a time.
index_t most_row_bytes(const state_places& places, cache_format format, index_t length, index_t chunk);

class cache_block;

/// A place for a table of blocks that stays the same from step to step, as a graph needs.
struct fixed_table {
  index_t blocks_per_row = 0;
  storage memory{};
};

class cache_rows {
 public:
  cache_rows() = default;
  cache_rows(device_id device, const state_places& places, index_t rows, cache_options options);

  [[nodiscard]] const state_places& places() const noexcept;
  [[nodiscard]] const cache_options& options() const noexcept { return options_; }
  [[nodiscard]] index_t size() const noexcept { return std::ssize(rows_); }
  [[nodiscard]] index_t length(index_t row) const { return rows_[checked_row("kv_cache", row, size())].length; }
  [[nodiscard]] const state_places::attention_slot& slot(index_t index) const;

  void grow(std::span<const index_t> lengths);
  void truncate(std::span<const index_t> lengths);
  void reorder(std::span<const index_t> parents);

  /// Chooses where a row is to be marked as it grows to `end`. Its last `positions` tokens may be taken back, and so
  /// may the last few of its prompt, which a chat's template often writes otherwise in the next turn.
  void plan_marks(index_t row, index_t prompt, index_t end, index_t positions);

  /// Takes the rows of several caches, in order, until `hand_back`. New blocks count against the first one's limit.
  /// `place`, if it is given, must be wide enough for as long.
  [[nodiscard]] static cache_rows joined(std::span<cache_rows* const> parts, fixed_table* place = nullptr);
  void hand_back(std::span<cache_rows* const> parts);

  /// Gives each row recurrent state that it alone has, so that steps of a static shape can write it in place.
  void own_recurrent_state();

  /// Ends such steps, which have brought each row to this length. The device hears of it with the next `grow`.
  void release(std::span<const index_t> lengths);

  [[nodiscard]] index_t block_bytes(index_t group) const;
  [[nodiscard]] block_table table(index_t group) const noexcept;
  [[nodiscard]] const std::int32_t* lengths_on_device() const noexcept;
  [[nodiscard]] const recurrent_row* recurrent_on_device() const noexcept;

  template <class T>
  [[nodiscard]] cache_view<T> view(index_t index) const {
    const auto& [sizes, group, offset] = slot(index);
    return {table(group).blocks, blocks_per_row_, lengths_on_device(), offset, sizes.kv_heads, sizes.head_size};
  }

  /// `floats` is what the caller expects the slot to hold.
  [[nodiscard]] recurrent_view recurrent(index_t index, index_t floats, token_places tokens) const;

 private:
  using shared_block = std::shared_ptr<cache_block>;

  struct mark {
    index_t length = 0;
    shared_block recurrent{};
  };

  struct row_blocks {
    index_t length = 0;
    std::vector<shared_block> blocks{};  ///< [block][group]. Those that a window has passed are null.
    shared_block recurrent{};
    std::array<mark, 2> marks{};  ///< Near the end of the prompt, and near the end of the row.
    std::array<index_t, 2> planned_marks{};
  };

  /// The blocks that a row's recurrent state goes through as it grows: one up to each mark, and one to its end.
  using recurrent_path = std::vector<mark>;

  [[nodiscard]] index_t groups() const noexcept { return std::ssize(places().groups); }
  [[nodiscard]] shared_block new_block(index_t bytes) const;
  [[nodiscard]] bool can_go_on_from(const row_blocks& row, index_t length) const;
  [[nodiscard]] recurrent_path path_to(row_blocks& row, index_t length) const;

  void free_passed_blocks(row_blocks& row) const;
  void make_room(row_blocks& row, index_t length) const;
  void cut(row_blocks& row, index_t length) const;
  void upload_table(std::span<const recurrent_row> moving = {});

  device_id device_;
  std::shared_ptr<const state_places> places_;
  cache_options options_;
  std::vector<row_blocks> rows_;
  std::vector<shared_block> being_read_;  ///< The recurrent state that the rows have just grown from.
  storage device_table_;                  ///< Each group's blocks, then the recurrent rows, then the lengths.
  index_t blocks_per_row_ = 0;
  fixed_table* fixed_ = nullptr;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/nn/cache_rows.ipp>
#endif
