#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

struct repetition {
  std::uint32_t min = 0;
  std::uint32_t max = unbounded;
};

/// A place in the text of a grammar or a regular expression, with errors that give its line and column.
class grammar_scanner {
 public:
  static constexpr int max_nesting = 200;
  static constexpr std::uint32_t max_count = 1'000'000'000;

  /// `language` starts every error message.
  grammar_scanner(std::string_view language, std::string_view text) : language_(language), text_(text) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::string_view rest() const { return text_.substr(offset_); }
  [[nodiscard]] bool at_end() const { return offset_ == text_.size(); }
  [[nodiscard]] bool at(std::string_view word) const { return rest().starts_with(word); }
  [[nodiscard]] bool at_one_of(std::string_view bytes) const { return !at_end() && holds(bytes, text_[offset_]); }
  void move_to(std::size_t offset) { offset_ = offset; }

  bool take(std::string_view word) {
    if (!at(word)) return false;
    offset_ += word.size();
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) unexpected(concat('`', word, '`'));
  }

  std::string_view take_while(std::string_view bytes) { return take_up_to(rest().find_first_not_of(bytes)); }
  std::string_view take_until(std::string_view word) { return take_up_to(rest().find(word)); }

  /// Letters, digits and the given marks.
  std::string_view take_word(std::string_view marks) {
    const std::size_t start = offset_;
    while (!at_end() && (is_alphanumeric(text_[offset_]) || at_one_of(marks))) ++offset_;
    return text_.substr(start, offset_ - start);
  }

  char32_t character() {
    if (at_end()) error("the text ends too early");
    std::string_view text = rest();
    const std::optional<char32_t> c = take_character(text);
    if (!c) error("the text is not valid UTF-8");
    offset_ = text_.size() - text.size();
    return *c;
  }

  /// From `min` to `max` digits in a base of at most 16.
  std::uint32_t number(std::uint32_t base, std::size_t min, std::size_t max) {
    std::uint64_t value = 0;
    std::size_t count = 0;
    for (; count < max && !at_end() && digit_value(text_[offset_]) < base; ++count) {
      value = saturated(value * base + digit_value(text_[offset_++]));
    }
    if (count < min) unexpected(base == 16 ? "a hexadecimal digit" : "a digit");
    return static_cast<std::uint32_t>(value);
  }

  /// A code point in exactly `digits` hexadecimal digits, or in braces where they are allowed.
  char32_t code_point(std::size_t digits, bool may_have_braces) {
    const std::size_t start = offset_;
    const bool has_braces = may_have_braces && take("{");
    const char32_t c = has_braces ? number(16, 1, 8) : number(16, digits, digits);
    if (has_braces) expect("}");
    if (c > last_character) error_at(start, failure_code::bad_format, "the escape is past the last code point");
    return c;
  }

  /// One of `?`, `*` and `+`.
  std::optional<repetition> take_repetition_mark() {
    if (take("?")) return repetition{.max = 1};
    if (take("*")) return repetition{};
    if (take("+")) return repetition{.min = 1};
    return std::nullopt;
  }

  /// `{m}`, `{m,}`, `{,n}` or `{m,n}`. Takes nothing if something else is there.
  std::optional<repetition> take_counts() {
    const std::size_t start = offset_;
    if (!take("{")) return std::nullopt;
    const std::optional<std::uint32_t> min = take_count();
    const std::optional<std::uint32_t> max = take(",") ? take_count() : min;
    if ((!min && !max) || !take("}")) {
      offset_ = start;
      return std::nullopt;
    }
    if (min && max && *min > *max) error_at(start, failure_code::bad_format, "the counts are in the wrong order");
    return repetition{min.value_or(0), max.value_or(unbounded)};
  }

  /// Runs a parser of something in brackets.
  template <class Parse>
  auto nested(Parse parse) {
    if (++nesting_ > max_nesting) {
      error_at(offset_, failure_code::limit_exceeded, "brackets nest more than ", max_nesting, " deep");
    }
    auto result = parse();
    --nesting_;
    return result;
  }

  template <class... Parts>
  [[noreturn]] void error_at(std::size_t offset, failure_code code, const Parts&... parts) const {
    fail(code, place(offset), parts...);
  }

  [[noreturn]] void error(std::string_view message) const { error_at(offset_, failure_code::bad_format, message); }

  [[noreturn]] void unexpected(std::string_view expected) const {
    if (at_end()) error(concat("expected ", expected, ", but the text ends"));
    if (at("\n")) error(concat("expected ", expected, ", but the line ends"));
    std::string found;
    append_character(found, grammar_scanner(*this).character());
    error(concat("expected ", expected, ", but found `", found, '`'));
  }

  static constexpr bool holds(std::string_view bytes, char32_t c) {
    return c < 0x80 && bytes.find(static_cast<char>(c)) != std::string_view::npos;
  }

  static constexpr bool is_alphanumeric(char32_t c) { return digit_value(c) < 36; }

 private:
  static constexpr std::uint32_t digit_value(char32_t c) {
    if (c >= '0' && c <= '9') return c - '0';
    return (c | 0x20U) >= 'a' && (c | 0x20U) <= 'z' ? (c | 0x20U) - 'a' + 10 : unbounded;
  }

  std::string_view take_up_to(std::size_t size) {
    const std::string_view taken = rest().substr(0, size);
    offset_ += taken.size();
    return taken;
  }

  std::optional<std::uint32_t> take_count() {
    take_while(" ");
    if (!at_one_of("0123456789")) return std::nullopt;
    const std::size_t start = offset_;
    const std::uint32_t count = number(10, 1, std::string_view::npos);
    if (count > max_count) error_at(start, failure_code::limit_exceeded, "a count is above ", max_count);
    take_while(" ");
    return count;
  }

  [[nodiscard]] std::string place(std::size_t offset) const {
    std::size_t line = 1;
    std::size_t column = 1;
    for (const char byte : text_.substr(0, offset)) {
      line += byte == '\n' ? 1 : 0;
      column = byte == '\n' ? 1 : column + (continues_character(byte) ? 0 : 1);
    }
    return concat(language_, ": line ", line, ", column ", column, ": ");
  }

  std::string_view language_;
  std::string_view text_;
  std::size_t offset_ = 0;
  int nesting_ = 0;
};

/// The control character that a letter stands for after a backslash, if the language has it among its `letters`.
constexpr std::optional<char32_t> control_escape(char32_t letter, std::string_view letters) {
  if (!grammar_scanner::holds(letters, letter)) return std::nullopt;
  return static_cast<char32_t>('\a' + std::string_view("abtnvfr").find(static_cast<char>(letter)));
}

}  // namespace gradus::detail
