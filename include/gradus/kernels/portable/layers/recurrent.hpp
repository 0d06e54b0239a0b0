#pragma once

// Layers whose state each token replaces. A row's tokens follow one another in a packed batch, and the item of the
// first goes through them all. So a row's results do not depend on how it was cut into calls.

#include <array>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

/// Where a row's state is at each length of one call: the block that it starts from, and up to three that it moves on
/// to. That is how a shared block is left as it is, and a mark is made, with no copy.
struct recurrent_row {
  std::array<std::byte*, 4> blocks{};
  std::array<std::int32_t, 4> ends{};
  index_t count = 0;

  void add(index_t end, std::byte* block) {
    ends[count] = static_cast<std::int32_t>(end);
    blocks[count++] = block;
  }

  [[nodiscard]] GRADUS_PORTABLE float* at(index_t length) const {
    index_t i = 0;
    while (i + 1 < count && length > ends[i]) ++i;
    return reinterpret_cast<float*>(blocks[i]);
  }
};

/// One layer's state, for the tokens of a packed batch.
struct recurrent_view {
  token_places tokens;
  const recurrent_row* rows;
  index_t offset;

  /// Past the last token of the row that `token` starts, or else `token`.
  [[nodiscard]] GRADUS_PORTABLE index_t end_of_run(index_t token) const {
    if (token > 0 && tokens.rows[token - 1] == tokens.rows[token]) return token;
    index_t end = token + 1;
    while (end < tokens.count && tokens.rows[end] == tokens.rows[token]) ++end;
    return end;
  }

  /// Null before a row's first token, where the state is zero. It may be the same as `after`.
  [[nodiscard]] GRADUS_PORTABLE const float* before(index_t token) const {
    return tokens.positions[token] == 0 ? nullptr : rows[tokens.rows[token]].at(tokens.positions[token]) + offset;
  }

  [[nodiscard]] GRADUS_PORTABLE float* after(index_t token) const {
    return rows[tokens.rows[token]].at(tokens.positions[token] + 1) + offset;
  }
};

/// Each channel's weighted sum over a token and those before it. The state is their inputs, [width - 1][channel].
struct convolution_kernel {
  recurrent_view state;
  index_t channels, width;
  strided_rows x;
  const float* weights;  ///< [width][channel], the oldest first.
  const float* bias;     ///< May be null.
  float* out;

  [[nodiscard]] index_t size() const { return state.tokens.count * channels; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t channel = item % channels;
    for (index_t token = item / channels, end = state.end_of_run(token); token < end; ++token) {
      const float* before = state.before(token);
      float* after = state.after(token);
      float sum = bias != nullptr ? bias[channel] : 0;
      for (index_t i = 0; i < width; ++i) {
        const float value = i == width - 1 ? x[token][channel] : before != nullptr ? before[i * channels + channel] : 0;
        sum += weights[i * channels + channel] * value;
        if (i > 0) after[(i - 1) * channels + channel] = value;
      }
      out[token * channels + channel] = sum;
    }
  }
};

/// Each value head has a matrix S [key feature][value feature]. A token fades it, moves what it holds for the token's
/// key some way towards the token's value, and reads it with the query.
struct delta_rule_kernel {
  recurrent_view state;
  index_t key_heads, key_size, heads, value_size;
  strided_rows queries, keys, values;
  strided_rows decays, rates;  ///< [token][head]
  float* out;

  [[nodiscard]] index_t size() const { return state.tokens.count * heads * value_size; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t head = item / value_size % heads;
    const index_t column = item % value_size;
    const index_t first = head * key_size * value_size + column;
    const index_t shared = head / (heads / key_heads) * key_size;
    for (index_t token = item / value_size / heads, end = state.end_of_run(token); token < end; ++token) {
      const float* before = state.before(token);
      float* after = state.after(token);
      const auto faded = [&](index_t i) {
        return before != nullptr ? before[first + i * value_size] * decays[token][head] : 0;
      };
      float held = 0;
      for (index_t i = 0; i < key_size; ++i) held += faded(i) * keys[token][shared + i];
      const float change = (values[token][head * value_size + column] - held) * rates[token][head];
      float sum = 0;
      for (index_t i = 0; i < key_size; ++i) {
        after[first + i * value_size] = faded(i) + keys[token][shared + i] * change;
        sum += after[first + i * value_size] * queries[token][shared + i];
      }
      out[(token * heads + head) * value_size + column] = sum;
    }
  }
};

}  // namespace gradus::detail
