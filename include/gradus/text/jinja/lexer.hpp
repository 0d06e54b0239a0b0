#pragma once

// Cuts a template into tokens, and applies the white space rules: `-`, `+`, trim_blocks and lstrip_blocks.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/literals.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

enum class token_kind { text, name, literal, symbol, end };

/// The marks that open and close a tag are symbols, without their `-` or `+`.
struct token {
  token_kind kind = token_kind::end;
  std::string_view spelling{};
  int line = 1;
  value literal{};
};

/// Jinja reads every kind of line end as "\n", in string literals too, and drops the last one.
inline std::string with_plain_line_ends(std::string_view source) {
  std::string result = replace(replace(source, "\r\n", "\n", -1), "\r", "\n", -1);
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

class lexer {
 public:
  /// The source must outlive the tokens.
  explicit lexer(std::string_view source) : rest_(source) {}

  [[nodiscard]] int line() const { return line_; }

  token next() {
    while (closer_.empty() && !rest_.empty()) {
      const int line = line_;
      std::string_view text = take_text(find_tag());
      if (text.empty() && !rest_.empty()) {
        if (rest_.starts_with("{#")) {
          skip_comment();
        } else if (const std::size_t length = match_tag(rest_, "raw")) {
          text = take_raw(length);
        } else {
          return open_tag();
        }
      }
      if (!text.empty()) return {token_kind::text, text, line};
    }
    skip_spaces();
    return rest_.empty() ? token{token_kind::end, {}, line_} : next_in_tag();
  }

 private:
  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) starts_line_ = taken.back() == '\n';
    return taken;
  }

  void skip_spaces() { take(rest_.size() - strip_left(rest_).size()); }

  static char sign_at(std::string_view text, std::size_t position) {
    return position < text.size() && (text[position] == '-' || text[position] == '+') ? text[position] : '\0';
  }

  [[nodiscard]] std::size_t find_tag() const {
    for (std::size_t start = rest_.find('{'); start != nowhere; start = rest_.find('{', start + 1)) {
      const std::string_view mark = rest_.substr(start, 2);
      if (mark == "{{" || mark == "{%" || mark == "{#") return start;
    }
    return rest_.size();
  }

  /// The text before a tag, less the white space that the tag takes away.
  std::string_view take_text(std::size_t length) {
    const bool started_line = starts_line_;
    const std::string_view text = take(length);
    const char sign = sign_at(rest_, 2);
    if (sign == '-') return strip_right(text);
    if (sign == '+' || rest_.empty() || rest_.starts_with("{{")) return text;
    const std::size_t last_line = text.rfind('\n') + 1;
    const bool is_indentation = (last_line > 0 || started_line) && strip_left(text.substr(last_line)).empty();
    return is_indentation ? text.substr(0, last_line) : text;
  }

  /// Takes a tag up to and with its closing mark, and the white space that this mark takes away.
  void take_through_closer(std::size_t length, bool trims_line_end) {
    const std::string_view tag = take(length);
    const char sign = length > 2 ? sign_at(tag, length - 3) : '\0';
    if (sign == '-') skip_spaces();
    if (sign == '\0' && trims_line_end && rest_.starts_with('\n')) take(1);
  }

  void skip_comment() {
    const std::size_t opener = sign_at(rest_, 2) != '\0' ? 3 : 2;
    const std::size_t end = rest_.find("#}", opener);
    if (end == nowhere) fail(failure_code::bad_format, "the comment is never closed");
    take(opener);
    take_through_closer(end + 2 - opener, true);
  }

  /// The length of `{% word %}` if the text starts with it, or zero.
  static std::size_t match_tag(std::string_view text, std::string_view word) {
    if (!text.starts_with("{%")) return 0;
    std::string_view rest = strip_left(text.substr(sign_at(text, 2) != '\0' ? 3 : 2));
    if (!rest.starts_with(word)) return 0;
    rest = strip_left(rest.substr(word.size()));
    rest.remove_prefix(sign_at(rest, 0) != '\0' ? 1 : 0);
    return rest.starts_with("%}") ? text.size() - rest.size() + 2 : 0;
  }

  std::string_view take_raw(std::size_t opener) {
    take_through_closer(opener, false);
    for (std::size_t end = rest_.find("{%"); end != nowhere; end = rest_.find("{%", end + 1)) {
      if (const std::size_t closer = match_tag(rest_.substr(end), "endraw")) {
        const std::string_view text = take_text(end);
        take_through_closer(closer, true);
        return text;
      }
    }
    fail(failure_code::bad_format, "'raw' is never closed");
  }

  token open_tag() {
    const std::string_view mark = take(sign_at(rest_, 2) != '\0' ? 3 : 2).substr(0, 2);
    closer_ = mark == "{{" ? "}}" : "%}";
    return {token_kind::symbol, mark, line_};
  }

  token next_in_tag() {
    const int line = line_;
    const std::size_t sign = rest_.starts_with('-') || (rest_.starts_with('+') && closer_ == "%}") ? 1 : 0;
    // Inside braces, "}}" is the end of two mappings.
    if (open_braces_ == 0 && rest_.substr(sign).starts_with(closer_)) {
      take_through_closer(sign + 2, closer_ == "%}");
      return {token_kind::symbol, std::exchange(closer_, {}), line};
    }

    const bool follows_dot = std::exchange(follows_dot_, rest_.starts_with('.'));
    if (is_digit(rest_[0]) || rest_[0] == '"' || rest_[0] == '\'') {
      auto [length, literal] = is_digit(rest_[0]) ? read_number(rest_, !follows_dot) : read_string(rest_);
      return {token_kind::literal, take(length), line, std::move(literal)};
    }
    if (is_name_character(rest_[0])) {
      const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
      if (length > max_name_bytes) fail(failure_code::limit_exceeded, "a name is over ", max_name_bytes, " bytes long");
      return {token_kind::name, take(length), line};
    }
    return {token_kind::symbol, take_symbol(), line};
  }

  std::string_view take_symbol() {
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (rest_.starts_with(pair)) return take(2);
    }
    if (rest_[0] == '{') ++open_braces_;
    if (rest_[0] == '}' && open_braces_ > 0) --open_braces_;
    return take(first_character(rest_).bytes.size());  // The parser refuses what is no symbol.
  }

  std::string_view rest_;
  std::string_view closer_;  ///< Empty outside a tag.
  int line_ = 1;
  int open_braces_ = 0;
  bool starts_line_ = true;
  bool follows_dot_ = false;
};

}  // namespace gradus::detail::jinja
