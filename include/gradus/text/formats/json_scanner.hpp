#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// Python reads a decimal as the nearest double. The `tokenizers` library rounds twice.
enum class number_rounding { once, twice };

/// Reads JSON in place, front to back. It is for the two long lists of a tokenizer.json, on which nlohmann's lexer
/// takes about as long as all the rest of loading. Escapes and unusual numbers are still left to nlohmann.
class json_scanner {
 public:
  /// Starts at the offset `at` of a file. `expectation` opens the message of an error.
  json_scanner(std::string_view text, std::size_t at, std::string_view expectation)
      : text_(text), at_(at), expectation_(expectation) {}

  /// The offset of what comes next, after white space.
  std::size_t position() {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_;
    return at_;
  }

  bool next_is(char c) { return position() < text_.size() && text_[at_] == c; }

  void take(char c) {
    if (!try_take(c)) reject();
  }

  /// Calls `read_item()` for each member of an object or element of a list, as `brackets` says: "{}" or "[]".
  template <class Reader>
  void for_each(std::string_view brackets, Reader read_item) {
    take(brackets[0]);
    if (try_take(brackets[1])) return;
    do {
      read_item();
    } while (try_take(','));
    take(brackets[1]);
  }

  /// The result lies in the text, or in `storage` if it has escapes.
  std::string_view take_string(std::string& storage) {
    const std::size_t start = position();
    take('"');
    unsigned char bits = 0;
    while (at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\\') bits |= byte_at(text_, at_++);
    if (at_ < text_.size() && text_[at_] == '"') {
      const std::string_view content = text_.substr(start + 1, at_++ - start - 1);
      if (bits >= 0x80 && !is_valid_utf8(content)) reject();
      return content;
    }
    skip_rest_of_string();
    storage = parse_from(start).get<std::string>();
    return storage;
  }

  double take_number(number_rounding rounding = number_rounding::twice) {
    const std::size_t start = position();
    skip_word();
    if (std::optional<double> plain = twice_rounded(text_.substr(start, at_ - start))) {
      if (rounding == number_rounding::once) std::from_chars(text_.data() + start, text_.data() + at_, *plain);
      return *plain;
    }
    const nlohmann::json value = parse_from(start);
    if (!value.is_number()) reject();
    return value.get<double>();
  }

  /// Passes over a value without checking it. Returns one more than the number of commas directly within it.
  std::size_t skip_value() {
    std::size_t count = 1;
    std::size_t depth = 0;
    do {
      if (position() == text_.size()) reject();
      switch (text_[at_++]) {
        case '"': skip_rest_of_string(); break;
        case '{':
        case '[': ++depth; break;
        case '}':
        case ']':
          if (depth-- == 0) reject();
          break;
        case ',': count += depth == 1 ? 1 : 0; break;
        default: skip_word();
      }
    } while (depth > 0);
    return count;
  }

  [[noreturn]] void reject() const { fail(failure_code::bad_format, expectation_, "; see byte ", at_); }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

  /// A plain decimal as the `tokenizers` library reads it: the digits are rounded to a double, and then so is their
  /// quotient by a power of ten. The last bit can be off, and it decides between Unigram paths of equal score.
  static std::optional<double> twice_rounded(std::string_view decimal) {
    constexpr std::size_t most_digits = 19;  // They fit in 64 bits.
    const bool negative = decimal.starts_with('-');
    decimal.remove_prefix(negative ? 1 : 0);
    std::uint64_t digits = 0;
    double scale = 1;
    bool in_fraction = false;
    for (const char c : decimal) {
      if (is_digit(c)) {
        digits = 10 * digits + static_cast<std::uint64_t>(c - '0');
        if (in_fraction) scale *= 10;
      } else if (c != '.' || std::exchange(in_fraction, true)) {
        return std::nullopt;
      }
    }
    const std::size_t digit_count = decimal.size() - (in_fraction ? 1 : 0);
    if (digit_count == 0 || digit_count > most_digits) return std::nullopt;
    return static_cast<double>(digits) / (negative ? -scale : scale);
  }

  bool try_take(char c) {
    const bool found = next_is(c);
    if (found) ++at_;
    return found;
  }

  /// A number, `true`, `false` or `null`.
  void skip_word() {
    const auto is_in_word = [](char c) {
      return is_digit(c) || (c >= 'a' && c <= 'z') || c == '.' || c == '-' || c == '+' || c == 'E';
    };
    while (at_ < text_.size() && is_in_word(text_[at_])) ++at_;
  }

  void skip_rest_of_string() {
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\') ++at_;
    }
    if (at_ >= text_.size()) reject();
    ++at_;
  }

  [[nodiscard]] nlohmann::json parse_from(std::size_t start) const {
    const std::string_view literal = text_.substr(start, at_ - start);
    nlohmann::json value = nlohmann::json::parse(literal, nullptr, /*allow_exceptions=*/false);
    if (value.is_discarded()) reject();
    return value;
  }

  std::string_view text_;
  std::size_t at_;
  std::string_view expectation_;
};

}  // namespace gradus::detail::tokenizing
