#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/pattern.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// A stretch of text on its way to the model. It is never empty, and lives only as long as the call that it is given
/// to.
struct text_piece {
  std::string_view text;
  bool opens_input;

  /// `part` lies within `text`.
  [[nodiscard]] text_piece narrowed_to(std::string_view part) const {
    return {part, opens_input && part.data() == text.data()};
  }
};

using piece_sink = std::function<void(text_piece)>;

/// Cuts or respells a piece, and hands each result on at once, so that no list of pieces is ever built.
using pre_tokenizer = std::function<void(text_piece, const piece_sink&)>;

/// A sink that runs a piece through all the steps and into `last`.
inline piece_sink chained(std::span<const pre_tokenizer> steps, piece_sink last) {
  if (steps.empty()) return last;
  return [&step = steps.front(), next = chained(steps.subspan(1), std::move(last))](text_piece piece) {
    step(piece, next);
  };
}

/// What becomes of a delimiter.
enum class split_behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

struct split_by_pattern {
  pattern delimiter;
  split_behavior behavior;
  bool invert = false;  ///< The delimiters are the gaps between the matches.

  void operator()(text_piece piece, const piece_sink& next) const {
    std::string_view held = piece.text.substr(0, 0);
    bool held_delimiter = false;
    const auto release = [&] {
      const bool is_removed = held_delimiter && behavior == split_behavior::removed;
      if (!held.empty() && !is_removed) next(piece.narrowed_to(held));
    };
    delimiter.partition(piece.text, [&](std::string_view part, bool is_match) {
      const bool is_delimiter = is_match != invert;
      if (joins(held_delimiter, is_delimiter)) {
        held = {held.data(), held.size() + part.size()};
      } else {
        release();
        held = part;
      }
      held_delimiter = is_delimiter;
    });
    release();
  }

  [[nodiscard]] bool joins(bool left_is_delimiter, bool right_is_delimiter) const {
    switch (behavior) {
      case split_behavior::merged_with_previous: return !left_is_delimiter && right_is_delimiter;
      case split_behavior::merged_with_next: return left_is_delimiter && !right_is_delimiter;
      case split_behavior::contiguous: return left_is_delimiter == right_is_delimiter;
      default: return false;
    }
  }
};

inline split_by_pattern split_at_white_space() {
  return {pattern(R"(\s+)", pattern_syntax::oniguruma), split_behavior::removed};
}

inline constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// Spells every byte as a letter of GPT-2's alphabet.
struct byte_level {
  bool add_prefix_space;
  std::optional<pattern> words;

  void operator()(text_piece piece, const piece_sink& next) const {
    std::string spaced;
    if (add_prefix_space && !piece.text.starts_with(' ')) {
      spaced = concat(' ', piece.text);
      piece.text = spaced;
    }

    std::string letters;
    const auto spell = [&](std::string_view word, bool /*is_match*/) {
      letters.clear();
      append_byte_letters(letters, word);
      next({letters, piece.narrowed_to(word).opens_input});
    };
    if (words) {
      words->partition(piece.text, spell);
    } else {
      spell(piece.text, true);
    }
  }
};

/// Which pieces get a mark at their start when they have none.
enum class prepend_scheme { always, first, never };

/// Writes spaces as a visible mark, as SentencePiece does.
struct metaspace {
  std::string mark;
  prepend_scheme scheme;
  bool split;

  void operator()(text_piece piece, const piece_sink& next) const {
    const bool wants_mark = scheme == prepend_scheme::always || (scheme == prepend_scheme::first && piece.opens_input);
    std::string marked;
    if (wants_mark && !piece.text.starts_with(' ') && !piece.text.starts_with(mark)) marked = mark;
    append_replacing(marked, piece.text, " ", mark);
    piece.text = marked;

    for (std::string_view rest = marked; !rest.empty();) {
      const std::string_view word = split ? rest.substr(0, rest.find(mark, 1)) : rest;
      next(piece.narrowed_to(word));
      rest.remove_prefix(word.size());
    }
  }
};

}  // namespace gradus::detail::tokenizing
