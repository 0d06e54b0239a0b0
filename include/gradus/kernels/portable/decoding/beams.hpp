#pragma once

// The bookkeeping of a beam search in which each prompt keeps its number of rows. An item is a prompt. A place for
// which there is no beam, or no candidate, repeats the first with a total of -infinity.

#include <cstdint>

#include <gradus/kernels/portable/decoding/token_log.hpp>

namespace gradus::detail {

struct beam_sizes {
  index_t prompts;
  index_t beams;
  index_t candidates;  ///< Of one prompt.

  [[nodiscard]] index_t size() const { return prompts; }
};

/// Where rows come from: each continues row `parents[i]` with `tokens[i]`.
struct beam_choices_view {
  std::int32_t* parents;
  std::int32_t* tokens;

  GRADUS_PORTABLE void set(index_t place, index_t first_row, const logged_token& candidate) const {
    parents[place] = static_cast<std::int32_t>(first_row + candidate.beam);
    tokens[place] = candidate.token;
  }
};

/// Merges the best tokens of a prompt's rows by their keys, and orders those that it takes by their totals. Of equals
/// the earlier comes first.
struct merge_beams_kernel : beam_sizes {
  const float* totals;
  const float* best_keys;  ///< [row][candidates], falling.
  const std::int32_t* best_ids;
  const float* processed;  ///< [row][vocabulary]
  const float* logprobs;
  index_t vocabulary;
  std::int32_t* taken;  ///< Room for a count for each row.
  logged_token* chosen;
  beam_choices_view out;

  GRADUS_PORTABLE void operator()(index_t prompt) const {
    const index_t first_row = prompt * beams;
    logged_token* list = chosen + prompt * candidates;
    for (index_t row = first_row; row < first_row + beams; ++row) taken[row] = 0;

    index_t count = 0;
    for (; count < candidates; ++count) {
      const index_t row = leading_row(first_row);
      if (row < 0) break;
      const std::int32_t token = best_ids[row * candidates + taken[row]++];
      const index_t cell = row * vocabulary + token;
      const float total = totals[row] + processed[cell];
      index_t place = count;
      for (; place > 0 && list[place - 1].total < total; --place) list[place] = list[place - 1];
      list[place] = {token, logprobs[cell], 0, static_cast<std::int32_t>(row - first_row), total};
    }
    for (index_t i = 0; i < candidates; ++i) {
      if (i >= count) list[i] = {count > 0 ? list[0].token : 0, 0, 0, count > 0 ? list[0].beam : 0, -infinity};
      out.set(prompt * candidates + i, first_row, list[i]);
    }
  }

 private:
  /// The row whose next token has the best key, or -1 if all that are left are masked.
  [[nodiscard]] GRADUS_PORTABLE index_t leading_row(index_t first_row) const {
    index_t leader = -1;
    float lead = -infinity;
    for (index_t row = first_row; row < first_row + beams; ++row) {
      if (const float key = totals[row] + best_keys[row * candidates + taken[row]]; key > lead) {
        leader = row;
        lead = key;
      }
    }
    return leader;
  }
};

/// Logs the candidates with what the stops said of them, and makes beams of the best that go on.
struct next_beams_kernel : beam_sizes {
  const logged_token* chosen;
  const std::uint8_t* reasons;
  log_view log;
  float* totals;
  std::int32_t* sources;  ///< The candidate that each beam is.
  beam_choices_view out;

  GRADUS_PORTABLE void operator()(index_t prompt) const {
    const index_t first_row = prompt * beams;
    const index_t first = prompt * candidates;
    index_t count = 0;
    for (index_t i = first; i < first + candidates; ++i) {
      logged_token entry = chosen[i];
      entry.reason = reasons[i];
      log.add(i, entry);
      if (count < beams && entry.reason == 0 && entry.total > -infinity) {
        sources[first_row + count++] = static_cast<std::int32_t>(i);
      }
    }
    for (index_t row = first_row; row < first_row + beams; ++row) {
      const bool exists = row < first_row + count;
      if (!exists) sources[row] = count > 0 ? sources[first_row] : static_cast<std::int32_t>(first);
      totals[row] = exists ? chosen[sources[row]].total : -infinity;
      out.set(row, first_row, chosen[sources[row]]);
    }
  }
};

}  // namespace gradus::detail
