#pragma once

// A batch of token rows as kernels see it.

#include <cstdint>

#include <gradus/kernels/portable/scramble.hpp>
#include <gradus/types/extents.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

/// All int32, so that a table of these is a tensor whose columns can be handed out.
struct row_state {
  std::int32_t length;
  std::int32_t start;   ///< The length before anything was generated.
  std::int32_t prompt;  ///< Which of the batch's prompts the row answers.
  std::int32_t prompt_length;
  std::int32_t copy;  ///< Its place among the rows of that prompt.
  std::int32_t hash_low, hash_high;
  std::int32_t seed_offset = 0;
  std::int32_t ended = 0;  ///< Set on the device alone, for a row that the host has not yet learned to drop.

  static constexpr index_t columns = 9;

  [[nodiscard]] GRADUS_PORTABLE std::int32_t generated() const { return length - start; }

  [[nodiscard]] GRADUS_PORTABLE std::uint64_t stream() const {
    const std::uint64_t hash =
        std::uint64_t{static_cast<std::uint32_t>(hash_high)} << 32U | static_cast<std::uint32_t>(hash_low);
    return scramble(hash + static_cast<std::uint64_t>(copy));
  }
};

struct token_run {
  const std::int32_t* ids;
  index_t count;

  /// Whether the run ends with the `length` ids at `tail`.
  [[nodiscard]] GRADUS_PORTABLE bool ends_with(const std::int32_t* tail, index_t length) const {
    if (length > count) return false;
    for (index_t i = 0; i < length; ++i) {
      if (ids[count - length + i] != tail[i]) return false;
    }
    return true;
  }
};

struct context_view {
  index_t rows;
  const row_state* states;
  const std::int32_t* ids;
  index_t stride;
  const std::int32_t* prompt_ids;
  index_t prompt_stride;

  friend bool operator==(const context_view&, const context_view&) = default;

  [[nodiscard]] GRADUS_PORTABLE token_run tokens(index_t row) const { return {ids + row * stride, states[row].length}; }

  [[nodiscard]] GRADUS_PORTABLE token_run generated(index_t row) const {
    return {ids + row * stride + states[row].start, states[row].generated()};
  }

  [[nodiscard]] GRADUS_PORTABLE token_run prompt(index_t row) const {
    return {prompt_ids + states[row].prompt * prompt_stride, states[row].prompt_length};
  }
};

struct append_kernel {
  index_t rows;
  row_state* states;
  std::int32_t* ids;
  index_t stride;
  const std::int32_t* tokens;
  index_t token_stride;

  [[nodiscard]] index_t size() const { return rows; }
  GRADUS_PORTABLE void operator()(index_t row) const {
    ids[row * stride + states[row].length++] = tokens[row * token_stride];
  }
};

struct end_rows_kernel {
  index_t rows;
  row_state* states;
  const std::uint8_t* reasons;
  bool reopens;

  [[nodiscard]] index_t size() const { return rows; }
  GRADUS_PORTABLE void operator()(index_t row) const {
    states[row].ended = (reopens ? 0 : states[row].ended) | reasons[row];
  }
};

/// The tokens at given rows and positions.
struct pick_tokens_kernel {
  context_view context;
  index_t count;
  const std::int32_t* rows;
  const std::int32_t* positions;
  std::int32_t* out;

  [[nodiscard]] index_t size() const { return count; }
  GRADUS_PORTABLE void operator()(index_t item) const { out[item] = context.tokens(rows[item]).ids[positions[item]]; }
};

}  // namespace gradus::detail
