#pragma once

#include <algorithm>
#include <utility>

#include <gradus/models/running/readings.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION readings::readings(cache_rows& cache, std::span<const row_state> rows, index_t positions,
                                     std::span<const index_t> each, const std::optional<length_scaling>& scaling)
    : cache_(cache), scales_(scaling.has_value()) {
  for (index_t row = 0; row < std::ssize(rows); ++row) {
    const index_t held = lengths_.emplace_back(cache.length(row));
    const index_t end = rows[row].length;
    const index_t wanted = each.empty() ? positions : each[row];
    if (wanted < 1 || end - held < wanted) {
      fail(failure_code::invalid_argument, "model: logits at ", wanted, " positions are asked for, but row ", row,
           " has ", end - held, " new tokens");
    }
    reading whole{row, rows[row].start, end, end - wanted, rows[row].start};
    if (scaling && scaling->rereads) {
      whole.scaled_length = end;
      whole.afresh = held <= scaling->length && scaling->length < end;
      // Each position's logits are those that it would have as the last.
      if (whole.afresh && whole.first_wanted < scaling->length) {
        all_.push_back({row, whole.prompt, scaling->length, whole.first_wanted, scaling->length});
        whole.first_wanted = scaling->length;
      }
    }
    all_.push_back(whole);
  }
}

GRADUS_DEFINITION chunk readings::next_chunk(index_t most_tokens) {
  chunk result;
  for (index_t tokens = 0; !done() && tokens < most_tokens; ++tokens) {
    reading& now = all_[next_];
    index_t& length = lengths_[now.row];
    if (now.afresh && !now.begun && length > 0) {
      if (tokens > 0) break;
      length = 0;
      cache_.truncate(lengths_);
    }
    if (!std::exchange(now.begun, true)) cache_.plan_marks(now.row, now.prompt, now.end, now.end - now.first_wanted);
    if (length >= now.first_wanted) result.wanted.push_back(tokens);
    if (scales_) result.row_lengths.push_back(std::max(length + 1, now.scaled_length));
    if (++length == now.end) ++next_;
  }
  return result;
}

}  // namespace gradus::detail
