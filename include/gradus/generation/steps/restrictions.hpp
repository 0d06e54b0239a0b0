#pragma once

// Processors that ban, force or bias listed tokens. A listed id outside the vocabulary is an error.

#include <algorithm>
#include <limits>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/steps/chain.hpp>

namespace gradus {

/// An entry of a `sequence_bias`.
struct biased_sequence {
  std::vector<token_id> tokens;  ///< The sequence.
  double bias = 0;               ///< Added to the score of its last token.
};

namespace detail {

inline void require_known_ids(std::string_view name, std::span<const token_id> ids, index_t vocabulary) {
  for (const token_id id : ids) {
    if (id < 0 || id >= vocabulary) {
      fail(failure_code::out_of_range, name, ": token ", id, " is outside the vocabulary of ", vocabulary);
    }
  }
}

namespace exposed {

/// What the processors share that ban or force listed tokens.
class id_restriction : public link_tag {
 public:
  /// The scores, with those tokens banned or forced in the rows where the rule applies.
  /// \throws out_of_range if a listed id is outside the vocabulary.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const scores_on<Device>& candidates) const {
    require_known_ids(name_, ids_, candidates.vocab_size());
    const auto rows = states_of(context);
    // A graph is replayed at other lengths, so there only the kernel may decide.
    const bool applies = graph::recording(Device::id) != nullptr ||
                         std::any_of(rows.begin(), rows.end(), [&](const row_state& row) { return when_.holds(row); });
    if (ids_.empty() || !applies) return candidates;
    const storage listed = uploaded<token_id>(Device::id, ids_);
    return edited(candidates, context, edits::restrict_ids{{listed.data<token_id>(), std::ssize(ids_)}, when_, force_});
  }

 protected:
  id_restriction(std::string_view name, std::vector<token_id> ids, edits::length_range when, bool force = false)
      : name_(name), ids_(std::move(ids)), when_(when), force_(force) {}

 private:
  std::string_view name_;
  std::vector<token_id> ids_;
  edits::length_range when_;
  bool force_;
};

/// What `sequence_bias` and `bad_words` share.
class sequence_table : public link_tag {
 public:
  /// The scores, with the biases added.
  /// \throws out_of_range if a listed id is outside the vocabulary.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const scores_on<Device>& candidates) const {
    if (table_.empty()) return candidates;
    require_known_ids(name_, ids_, candidates.vocab_size());
    const storage table = uploaded<std::int32_t>(Device::id, table_);
    return edited(candidates, context, edits::bias_sequences{{table.data<std::int32_t>(), std::ssize(table_)}});
  }

 protected:
  explicit sequence_table(std::string_view name) : name_(name) {}

  void add(std::span<const token_id> tokens, double bias) {
    if (tokens.empty()) fail(failure_code::invalid_argument, name_, ": a sequence has no tokens");
    table_.push_back(static_cast<std::int32_t>(tokens.size()));
    table_.push_back(bits_as<std::int32_t>(static_cast<float>(valid(name_, bias, bias <= 1e30, "a usable bias"))));
    table_.insert(table_.end(), tokens.begin(), tokens.end());
    ids_.insert(ids_.end(), tokens.begin(), tokens.end());
  }

 private:
  std::string_view name_;
  std::vector<std::int32_t> table_;
  std::vector<token_id> ids_;
};

}  // namespace exposed

using exposed::id_restriction;
using exposed::sequence_table;

inline index_t count_of(std::string_view name, index_t count) { return valid(name, count, count >= 0, "0 or more"); }

}  // namespace detail

/// Bans the end tokens while a row, prompt included, is shorter than `length`.
struct min_length : detail::id_restriction {
  /// \throws invalid_argument if `length` is negative.
  min_length(index_t length, std::vector<token_id> eos)
      : id_restriction("min_length", std::move(eos), {0, detail::count_of("min_length", length), false}) {}
};

/// Bans the end tokens until a row has generated `count` tokens.
struct min_new_tokens : detail::id_restriction {
  /// \throws invalid_argument if `count` is negative.
  min_new_tokens(index_t count, std::vector<token_id> eos)
      : id_restriction("min_new_tokens", std::move(eos), {0, detail::count_of("min_new_tokens", count), true}) {}
};

/// Bans tokens at every step.
struct suppress_tokens : detail::id_restriction {
  /// From the tokens to ban.
  explicit suppress_tokens(std::vector<token_id> ids)
      : id_restriction("suppress_tokens", std::move(ids), {0, detail::no_limit, false}) {}
};

/// Bans tokens as the first that a row chooses.
class begin_suppress_tokens : public detail::id_restriction {
 public:
  /// From the tokens to ban.
  explicit begin_suppress_tokens(std::vector<token_id> ids) : begin_suppress_tokens(std::move(ids), false) {}

 private:
  friend detail::access;

  /// After a forced token, a row that starts at length 1 chooses its second.
  begin_suppress_tokens(std::vector<token_id> ids, bool after_forced_bos)
      : id_restriction("begin_suppress_tokens", std::move(ids), {0, 1, true, after_forced_bos ? 2 : 0}) {}
};

/// Forces the token that follows a row of length 1, such as a decoder's start token.
struct forced_bos : detail::id_restriction {
  /// From the token to force.
  explicit forced_bos(token_id id) : id_restriction("forced_bos_token_id", {id}, {1, 2, false}, true) {}
};

/// A limit on a row: on its generated tokens, or on its whole length.
struct length_limit {
  index_t count;                 ///< The most tokens.
  bool includes_prompt = false;  ///< Whether the prompt's tokens count too.
};

/// Forces the last token that a limit allows to be one of `eos`.
struct forced_eos : detail::id_restriction {
  /// From the limit and the end tokens.
  forced_eos(length_limit limit, std::vector<token_id> eos)
      : id_restriction("forced_eos_token_id", std::move(eos), {limit.count - 1, limit.count, !limit.includes_prompt},
                       true) {}
};

/// Adds a sequence's bias to its last token wherever the row ends with the others.
struct sequence_bias : detail::sequence_table {
  /// \throws invalid_argument if a sequence is empty, or a bias is NaN or above 1e30.
  explicit sequence_bias(const std::vector<biased_sequence>& biases) : sequence_table("sequence_bias") {
    for (const auto& [tokens, bias] : biases) add(tokens, bias);
  }
};

/// Bans the last token of each word wherever the row ends with the others.
struct bad_words : detail::sequence_table {
  /// \throws invalid_argument if a word is empty.
  explicit bad_words(const std::vector<std::vector<token_id>>& words) : sequence_table("bad_words_ids") {
    for (const auto& word : words) add(word, -std::numeric_limits<double>::infinity());
  }
};

}  // namespace gradus
