#pragma once

// A cache whose blocks were reserved ahead, and whose rows' lengths only the device knows.

#include <cstdint>

#include <gradus/kernels/portable/decoding/sequences.hpp>
#include <gradus/kernels/portable/layers/recurrent.hpp>
#include <gradus/runtime/copy_word.hpp>

namespace gradus::detail {

/// The lengths of rows as a model sees them. A row that has ended stays in the batch, and may grow past the model's
/// last position, where it then stands still.
struct static_rows {
  index_t count;
  const row_state* states;
  index_t limit;

  [[nodiscard]] GRADUS_PORTABLE index_t length(index_t row) const {
    return states[row].length < limit ? states[row].length : limit;
  }
};

/// The last `width` places of each row. A shorter row repeats its first.
struct last_places_kernel {
  static_rows rows;
  index_t width;
  std::int32_t* row_of;
  std::int32_t* position_of;

  [[nodiscard]] index_t size() const { return rows.count * width; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t position = rows.length(item / width) - width + item % width;
    row_of[item] = static_cast<std::int32_t>(item / width);
    position_of[item] = static_cast<std::int32_t>(position > 0 ? position : 0);
  }
};

struct block_table {
  std::byte** blocks;
  index_t per_row;

  [[nodiscard]] GRADUS_PORTABLE std::byte*& at(index_t row, index_t block) const {
    return blocks[row * per_row + block];
  }
};

/// Points each row at the full blocks of its parent, which never change again. Null `parents` are the rows themselves.
struct inherit_blocks_kernel {
  static_rows rows;
  index_t unread;  ///< How many of each row's last tokens the cache lacks.
  const std::int32_t* parents;
  block_table from, to;

  [[nodiscard]] index_t size() const { return rows.count * from.per_row; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t row = item / from.per_row;
    const index_t block = item % from.per_row;
    if (block >= (rows.length(row) - unread) / block_length) return;
    to.at(row, block) = from.at(parents != nullptr ? parents[row] : row, block);
  }
};

/// The block that a row is filling is its own, and so is its recurrent state, so it takes a copy of its parent's. That
/// goes by way of `spare`, in two launches, since the parent may be taking a copy too.
struct copy_own_block_kernel {
  using word = copy_word;

  static_rows rows;
  const std::int32_t* parents;
  block_table table;
  const recurrent_row* recurrent;  ///< If not null, these are copied instead.
  index_t words;                   ///< In a block.
  word* spare;
  bool to_spare;

  [[nodiscard]] index_t size() const { return rows.count * words; }
  [[nodiscard]] static index_t cost() { return 16; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t row = item / words;
    const index_t length = rows.length(row);
    if (parents[row] == row || (recurrent == nullptr && length % block_length == 0)) return;
    const index_t owner = to_spare ? parents[row] : row;
    word* block = recurrent != nullptr ? reinterpret_cast<word*>(recurrent[owner].at(length))
                                       : reinterpret_cast<word*>(table.at(owner, length / block_length));
    if (to_spare) {
      spare[item] = block[item % words];
    } else {
      block[item % words] = spare[item];
    }
  }
};

}  // namespace gradus::detail
