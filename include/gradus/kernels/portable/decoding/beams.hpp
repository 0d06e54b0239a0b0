#pragma once

// The selection of a beam search. An item is a prompt, whose rows are adjacent.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/decoding/candidates.hpp>
#include <gradus/kernels/portable/decoding/sequences.hpp>
#include <gradus/runtime/fault.hpp>

namespace gradus::detail {

/// A row with one more token. Where there is none, the total is -infinity.
struct ranked_candidate {
  std::int32_t row;
  std::int32_t token;
  float total = -infinity;
  float logprob = -infinity;
  float key = -infinity;      ///< The total, with any noise.
  float own_key = -infinity;  ///< The token's part of that.

  [[nodiscard]] GRADUS_PORTABLE bool ahead_of(const ranked_candidate& other) const {
    if (key != other.key) return key > other.key;
    if (row != other.row) return row < other.row;
    return own_key != other.own_key ? own_key > other.own_key : token < other.token;
  }
};

/// Takes the `count` candidates with the best keys from a prompt's rows, and orders them by their totals.
struct best_candidates_kernel {
  index_t prompts, count;
  const std::int32_t* first_rows;  ///< Of each prompt, and then the number of rows.
  const float* totals;
  candidate_view keys;  ///< Each row's best few.
  const float* processed;
  const float* logprobs;
  ranked_candidate* best;
  std::int32_t* parents;
  std::int32_t* tokens;
  std::uint8_t* missing;
  fault* faults;

  [[nodiscard]] index_t size() const { return prompts; }

  GRADUS_PORTABLE void operator()(index_t prompt) const {
    ranked_candidate* list = best + prompt * count;
    for (index_t i = 0; i < count; ++i) list[i] = {first_rows[prompt], 0};
    for (std::int32_t row = first_rows[prompt]; row < first_rows[prompt + 1]; ++row) offer(row, list);
    for (index_t end = count - 1; end > 0; --end) {
      const ranked_candidate last = list[end];
      list[end] = list[0];
      replace_worst(list, end, last);
    }
    order_by_total(list);
    for (index_t i = 0; i < count; ++i) {
      parents[prompt * count + i] = list[i].row;
      tokens[prompt * count + i] = list[i].token;
      missing[prompt * count + i] = list[i].total == -infinity ? 1 : 0;
    }
  }

 private:
  GRADUS_PORTABLE void offer(std::int32_t row, ranked_candidate* heap) const {
    const candidate_row listed = keys[row];
    for (index_t i = 0; totals[row] > -infinity && i < listed.count; ++i) {
      if (is_nan(listed.values[i])) faults->record(fault::nan_score, "beam search", row);
      const float key = totals[row] + listed.values[i];
      const bool can_enter = key > -infinity && key >= heap[0].key;
      if (!can_enter) continue;
      const index_t cell = row * keys.vocabulary + listed.id(i);
      const ranked_candidate next{row, listed.id(i),    totals[row] + processed[cell], logprobs[cell],
                                  key, listed.values[i]};
      if (next.ahead_of(heap[0])) replace_worst(heap, count, next);
    }
  }

  /// The heap has its worst candidate first.
  GRADUS_PORTABLE static void replace_worst(ranked_candidate* heap, index_t size, const ranked_candidate& next) {
    index_t place = 0;
    for (index_t child = 1; child < size; place = child, child = 2 * child + 1) {
      if (child + 1 < size && heap[child].ahead_of(heap[child + 1])) ++child;
      if (!next.ahead_of(heap[child])) break;
      heap[place] = heap[child];
    }
    heap[place] = next;
  }

  /// Without noise they are in that order already.
  GRADUS_PORTABLE void order_by_total(ranked_candidate* list) const {
    for (index_t i = 1; i < count; ++i) {
      const ranked_candidate next = list[i];
      index_t place = i;
      for (; place > 0 && list[place - 1].total < next.total; --place) list[place] = list[place - 1];
      list[place] = next;
    }
  }
};

struct beam_rules {
  index_t beams, candidates;
  double length_penalty;
  bool ends_when_full;
  index_t best_length;  ///< The length at which a running beam would score best, or 0 for its present one.
  bool best_length_has_prompt;
  bool judges_by_any_candidate;  ///< Whether one that ends can show that the search is worth going on with.
  std::uint32_t beam_reasons;    ///< A bit for each reason with which a candidate still becomes a beam.
  std::uint8_t dropped;          ///< The reason of an entry that leads nowhere.

  /// In float, as transformers has it.
  [[nodiscard]] GRADUS_PORTABLE float penalised(float total, index_t length) const {
    return total / static_cast<float>(std::pow(static_cast<double>(length > 1 ? length : 1), length_penalty));
  }
};

/// Makes beams of the best candidates that go on, unless they cannot beat those that have ended. The output has
/// `beams` entries for the rows of each prompt, and after all those as many for the candidates that end.
struct next_beams_kernel {
  index_t prompts;
  beam_rules rules;
  const row_state* states;
  const ranked_candidate* best;
  const std::uint8_t* stops;  ///< What the stops said of each candidate.
  float* pools;               ///< [prompt index][beams]: the best scores that have ended, falling.
  std::int32_t* lengths;      ///< [prompt index]: the steps so far.
  float* totals;
  std::int32_t* sources;  ///< The candidate that each beam is.
  std::int32_t* parents;
  std::int32_t* tokens;
  float* logprobs;
  std::uint8_t* reasons;
  float* scores;

  [[nodiscard]] index_t size() const { return prompts; }

  GRADUS_PORTABLE void operator()(index_t prompt) const {
    const index_t first = prompt * rules.candidates;
    const index_t first_row = prompt * rules.beams;
    const row_state& state = states[best[first].row];
    float* pool = pools + state.prompt * rules.beams;
    const index_t length = ++lengths[state.prompt];

    index_t count = 0;
    for (index_t i = 0; i < rules.candidates; ++i) {
      const bool exists = best[first + i].total > -infinity;
      const bool goes_on = stops[first + i] < 32 && (rules.beam_reasons >> stops[first + i] & 1U) != 0;
      if (exists && goes_on && count < rules.beams) sources[first_row + count++] = static_cast<std::int32_t>(first + i);
      if (i >= rules.beams) continue;
      const float score = write((prompts * rules.beams) + first_row + i, first + i, exists && !goes_on, length);
      admit(pool, score);
    }

    const bool over =
        count == 0 ||
        cannot_improve(pool, state, best[rules.judges_by_any_candidate ? first : sources[first_row]].total);
    for (index_t row = first_row; row < first_row + rules.beams; ++row) {
      const bool exists = row < first_row + count;
      if (!exists) sources[row] = static_cast<std::int32_t>(first);
      totals[row] = exists && !over && stops[sources[row]] == 0 ? best[sources[row]].total : -infinity;
      write(row, sources[row], exists && !over, length);
      if (!exists) logprobs[row] = -infinity;
    }
  }

 private:
  GRADUS_PORTABLE float write(index_t entry, index_t candidate, bool counts, index_t length) const {
    parents[entry] = best[candidate].row;
    tokens[entry] = best[candidate].token;
    logprobs[entry] = best[candidate].logprob;
    reasons[entry] = counts ? stops[candidate] : rules.dropped;
    return scores[entry] = counts ? rules.penalised(best[candidate].total, length) : -infinity;
  }

  GRADUS_PORTABLE void admit(float* pool, float score) const {
    for (index_t place = rules.beams - 1; place >= 0 && score > pool[place]; --place) {
      if (place + 1 < rules.beams) pool[place + 1] = pool[place];
      pool[place] = score;
    }
  }

  [[nodiscard]] GRADUS_PORTABLE bool cannot_improve(const float* pool, const row_state& row, float total) const {
    const float worst = pool[rules.beams - 1];
    const index_t length = rules.best_length == 0 ? row.generated() + 1
                                                  : rules.best_length - (rules.best_length_has_prompt ? row.start : 0);
    return worst > -infinity && (rules.ends_when_full || rules.penalised(total, length) <= worst);
  }
};

}  // namespace gradus::detail
