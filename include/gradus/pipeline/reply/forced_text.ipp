#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include <gradus/pipeline/reply/forced_text.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

/// Some tokenizers put a space before a text. A line break in front takes that space, and is then dropped with it.
GRADUS_DEFINITION std::vector<token_id> continuation_ids(const tokenizer& words, std::string_view text) {
  const auto encode = [&](std::string_view piece) { return words.encode(piece, {.add_special_tokens = false}); };
  const std::vector<token_id> line_break = encode("\n");
  const std::vector<token_id> ids = encode(concat('\n', text));
  const auto [unmatched, rest] = std::ranges::mismatch(line_break, ids);
  return unmatched == line_break.end() ? std::vector(rest, ids.end()) : encode(text);
}

/// The one byte, other than a blank, that may come next. It is ASCII, so that a guess never holds half a character.
inline std::optional<char> only_next_byte(grammar_matcher matcher) {
  std::optional<char> found;
  for (int code = 255; code > ' '; --code) {
    const auto byte = static_cast<char>(code);
    if (!is_accepted(matcher.accept_bytes({&byte, 1}))) continue;
    if (found || code > 127) return std::nullopt;
    found = byte;
    matcher.rollback(1);
  }
  return found;
}

}  // namespace detail

GRADUS_DEFINITION forced_text::forced_text(grammar_matcher matcher, tokenizer words)
    : matcher_(std::move(matcher)), words_(std::move(words)) {}

GRADUS_DEFINITION std::vector<token_id> forced_text::guess(const sequence_view& row) {
  follow(row);
  const std::string ahead = text_ahead();
  if (ahead.empty()) return {};
  std::vector<token_id> ids = detail::continuation_ids(words_, ahead);
  grammar_matcher fork = matcher_;
  ids.erase(std::ranges::find_if(ids, [&](token_id id) { return !is_accepted(fork.accept(id)); }), ids.end());
  return ids;
}

/// A token that the grammar refuses is a start mark which another step has forced.
GRADUS_DEFINITION void forced_text::follow(const sequence_view& row) {
  if (followed_ == 0) matcher_ = matcher_.following(row.tokens.first(row.tokens.size() - row.generated.size()));
  for (; followed_ < row.generated.size(); ++followed_) {
    const token_id id = row.generated[followed_];
    if (is_accepted(matcher_.accept(id))) text_ += matcher_.index().vocabulary()[id];
  }
}

GRADUS_DEFINITION std::string forced_text::text_ahead() const {
  constexpr std::size_t longest = 128;
  const std::size_t last_at = text_.find_last_not_of(detail::json_blanks);
  char last = last_at == std::string::npos ? '\0' : text_[last_at];
  std::string_view written_blanks = std::string_view(text_).substr(last_at + 1);

  grammar_matcher fork = matcher_;
  std::string ahead;
  while (ahead.size() < longest && !fork.is_complete()) {
    const std::optional<char> next = detail::only_next_byte(fork);
    if (!next) break;
    const std::string blanks = usual_blanks(last);
    std::string more = (blanks.starts_with(written_blanks) ? blanks.substr(written_blanks.size()) : "") + *next;
    if (!is_accepted(fork.accept_bytes(more))) static_cast<void>(fork.accept_bytes(more = *next));
    ahead += more;
    last = *next;
    written_blanks = {};
  }
  return ahead;
}

/// The blanks that last stood between such a mark and a quote. After the first comma they are those of the brace.
GRADUS_DEFINITION std::string forced_text::usual_blanks(char before) const {
  if (before != ',' && before != ':' && before != '{') return {};
  const std::string_view marks = before == ',' ? ",{" : std::string_view(&before, 1);
  const std::string_view recent =
      std::string_view(text_).substr(text_.size() - std::min<std::size_t>(text_.size(), 1024));
  for (std::size_t quote = recent.size(); quote-- > 1;) {
    const std::size_t mark = recent[quote] == '"' ? recent.find_last_not_of(detail::json_blanks, quote - 1) : quote;
    if (mark == std::string_view::npos || marks.find(recent[mark]) == std::string_view::npos || mark == quote) continue;
    const std::string_view blanks = recent.substr(mark + 1, quote - mark - 1);
    return std::string(blanks.empty() && recent[mark] != before ? " " : blanks);
  }
  return before == '{' ? "" : " ";
}

}  // namespace gradus
