#pragma once

// Edits change a few dense scores of each row, according to that row's tokens.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/decoding/sequences.hpp>
#include <gradus/kernels/portable/row_loops.hpp>

namespace gradus::detail {

/// Ids outside the row have no score, and are passed over.
struct edited_row {
  const float* before;
  float* after;
  index_t vocabulary;

  [[nodiscard]] GRADUS_PORTABLE bool has(std::int32_t id) const { return id >= 0 && id < vocabulary; }

  GRADUS_PORTABLE void set(std::int32_t id, float value) const {
    if (has(id)) after[id] = value;
  }
};

template <class Edit>
struct edit_kernel : row_kernel<edit_kernel<Edit>> {
  Edit edit;
  context_view context;
  edited_row first;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t offset = row * first.vocabulary;
    edit.template apply<Loops>(context, row, {first.before + offset, first.after + offset, first.vocabulary});
  }
};

namespace edits {

/// Reading the scores from before the edit makes it apply once for each distinct id.
struct repetition {
  float penalty;
  bool over_prompt;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    const token_run seen = over_prompt ? context.prompt(row) : context.tokens(row);
    Loops::each(seen.count, [&](index_t i) {
      const float score = scores.has(seen.ids[i]) ? scores.before[seen.ids[i]] : 0;
      scores.set(seen.ids[i], score < 0 ? score * penalty : score / penalty);
    });
  }
};

struct occurrence {
  float penalty;
  bool each_time;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    const token_run seen = context.generated(row);
    const float* base = each_time ? scores.after : scores.before;
    Loops::once([&] {  // In order, since an id may occur twice.
      for (index_t i = 0; i < seen.count; ++i) {
        if (scores.has(seen.ids[i])) scores.after[seen.ids[i]] = base[seen.ids[i]] - penalty;
      }
    });
  }
};

struct ban_ngrams {
  index_t size;
  bool from_prompt;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    const token_run tokens = context.tokens(row);
    const token_run source = from_prompt ? context.prompt(row) : tokens;
    Loops::each(source.count - size + 1, [&](index_t i) {
      if (tokens.ends_with(source.ids + i, size - 1)) scores.set(source.ids[i + size - 1], -infinity);
    });
  }
};

/// Penalises a token by the longest end of the row that it has followed before.
struct dont_repeat {
  float multiplier, base;
  index_t allowed_length;
  token_run breakers;     ///< Rising.
  std::int32_t* scratch;  ///< Laid out like the context's tokens.

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    const token_run tokens = context.tokens(row);
    const auto back = [&](index_t places) { return tokens.ids[tokens.count - 1 - places]; };
    Loops::once([&] {
      index_t longest = 0;
      while (longest < tokens.count && !breaks(back(longest))) ++longest;
      // The Z algorithm, backwards: `matches[k]` tokens are the same from the end and from k places before it.
      std::int32_t* matches = scratch + row * context.stride;
      for (index_t k = 1, left = 0, right = 0; longest >= allowed_length && k < tokens.count; ++k) {
        index_t length = k >= right ? 0 : matches[k - left] < right - k ? matches[k - left] : right - k;
        while (k + length < tokens.count && back(length) == back(k + length)) ++length;
        matches[k] = static_cast<std::int32_t>(length);
        if (k + length > right) {
          left = k;
          right = k + length;
        }
        penalise(back(k - 1), length < longest ? length : longest, scores);
      }
    });
  }

 private:
  GRADUS_PORTABLE void penalise(std::int32_t id, index_t length, edited_row scores) const {
    if (length < allowed_length || !scores.has(id) || breaks(id)) return;
    const double penalty = multiplier * std::pow(double{base}, static_cast<double>(length - allowed_length));
    const float score = scores.before[id] - static_cast<float>(std::fmin(penalty, 1e30));
    if (score < scores.after[id]) scores.after[id] = score;
  }

  [[nodiscard]] GRADUS_PORTABLE bool breaks(std::int32_t id) const {
    index_t low = 0;
    for (index_t high = breakers.count; low < high;) {
      const index_t middle = (low + high) / 2;
      breakers.ids[middle] < id ? low = middle + 1 : high = middle;
    }
    return low < breakers.count && breakers.ids[low] == id;
  }
};

/// `table` holds, for each sequence: its length, the bits of its bias, and its ids.
struct bias_sequences {
  token_run table;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    const token_run tokens = context.tokens(row);
    Loops::once([&] {
      for (const std::int32_t* entry = table.ids; entry < table.ids + table.count; entry += 2 + entry[0]) {
        const index_t length = entry[0];
        // Like transformers, pass over a sequence that is longer than the row, even if all but its last id match.
        if (length > tokens.count || !tokens.ends_with(entry + 2, length - 1)) continue;
        scores.after[entry[1 + length]] += bits_as<float>(entry[1]);
      }
    });
  }
};

/// Masks the tokens whose bit is clear. Each row's mask has as many words as its scores need. If that leaves a
/// row no score, those of `last_resort` whose bit is set get 0.
struct keep_bits {
  const std::uint32_t* const* masks;
  token_run last_resort;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& /*context*/, index_t row, edited_row scores) const {
    Loops::each(divide_up(scores.vocabulary, 32), [=, words = masks[row]](index_t place) {
      const std::uint32_t word = words[place];
      if (word == ~0U) return;
      const index_t first = 32 * place;
      const index_t count = scores.vocabulary - first < 32 ? scores.vocabulary - first : 32;
      for (index_t i = 0; i < count; ++i) scores.after[first + i] = -infinity;
      for (index_t i = 0; i < count && (word >> i) != 0; ++i) {
        if ((word >> i & 1U) != 0) scores.after[first + i] = scores.before[first + i];
      }
    });
    const auto is_kept = [=, words = masks[row]](std::int32_t id) { return (words[id / 32] >> id % 32 & 1U) != 0; };
    bool is_banned = false;
    for (index_t i = 0; i < last_resort.count; ++i) {
      if (is_kept(last_resort.ids[i]) && scores.before[last_resort.ids[i]] == -infinity) is_banned = true;
    }
    const auto has_score = [&](index_t i) { return scores.after[i] != -infinity ? index_t{1} : index_t{0}; };
    if (!is_banned || Loops::fold(scores.vocabulary, index_t{0}, functions::add{}, has_score) > 0) return;
    Loops::each(last_resort.count, [&](index_t i) {
      if (is_kept(last_resort.ids[i])) scores.after[last_resort.ids[i]] = 0;
    });
  }
};

/// The rows whose length, or number of generated tokens, is in [begin, end).
struct length_range {
  index_t begin, end;
  bool of_generated;
  index_t least_start = 0;  ///< Tokens before this position do not count as generated.

  [[nodiscard]] GRADUS_PORTABLE bool holds(const row_state& row) const {
    const index_t count = of_generated ? row.length - (row.start > least_start ? row.start : least_start) : row.length;
    return count >= begin && count < end;
  }
};

/// Within a range of lengths, bans the listed ids, or forces them by banning all others.
struct restrict_ids {
  token_run listed;
  length_range when;
  bool force;

  template <class Loops>
  GRADUS_PORTABLE void apply(const context_view& context, index_t row, edited_row scores) const {
    if (!when.holds(context.states[row])) return;
    if (force) Loops::each(scores.vocabulary, [&](index_t i) { scores.after[i] = -infinity; });
    Loops::each(listed.count, [&](index_t i) { scores.set(listed.ids[i], force ? 0 : -infinity); });
  }
};

}  // namespace edits

/// Gives `reason` to the rows within a range of lengths, or, if ids are listed, to those of them that end with one.
struct stop_kernel {
  context_view context;
  edits::length_range when;
  token_run endings;
  std::uint8_t reason;
  std::uint8_t* out;

  [[nodiscard]] index_t size() const { return context.rows; }

  GRADUS_PORTABLE void operator()(index_t row) const {
    bool ends = endings.ids == nullptr;
    for (index_t i = 0; i < endings.count; ++i) ends = ends || context.tokens(row).ends_with(endings.ids + i, 1);
    out[row] = ends && when.holds(context.states[row]) ? reason : 0;
  }
};

}  // namespace gradus::detail
