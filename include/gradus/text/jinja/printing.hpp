#pragma once

// Python's `str` and `repr`: what `{{ x }}` prints.

#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

/// The shortest digits that read back as the same number, in Python's layout.
inline std::string float_text(double number) {
  if (std::isnan(number)) return "nan";
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 32> buffer{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::string digits(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format).ptr);
  return is_plain && digits.find('.') == std::string::npos ? digits + ".0" : digits;
}

/// Such as `\u00e9`, from 'u', 0xE9 and 4.
inline std::string hex_escape(char letter, code_point code, int digits) {
  std::string escape{'\\', letter};
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) escape += "0123456789abcdef"[(code >> shift) & 15];
  return escape;
}

inline void print_quoted(std::string& out, std::string_view string) {
  const bool has_only_single =
      string.find('\'') != std::string_view::npos && string.find('"') == std::string_view::npos;
  const std::string_view quote = has_only_single ? "\"" : "'";
  append(out, quote);
  while (!string.empty()) {
    const auto [bytes, code] = take_character(string);
    if (bytes == quote || code == '\\') append(out, "\\");
    if (code < 0 || is_printable(code)) {
      append(out, bytes);
    } else if (code == '\n' || code == '\r' || code == '\t') {
      append(out, code == '\n' ? "\\n" : (code == '\r' ? "\\r" : "\\t"));
    } else if (code <= 0xFF) {
      append(out, hex_escape('x', code, 2));
    } else {
      append(out, code <= 0xFFFF ? hex_escape('u', code, 4) : hex_escape('U', code, 8));
    }
  }
  append(out, quote);
}

inline void print_representation(std::string& out, const value& subject);

inline void print_items(std::string& out, const sequence& list) {
  const bool is_tuple = list.kind == flavor::tuple;
  append(out, is_tuple ? "(" : "[");
  for (std::string_view separator; const value& item : list.items) {
    append(out, std::exchange(separator, ", "));
    print_representation(out, item);
  }
  if (is_tuple && list.items.size() == 1) append(out, ",");
  append(out, is_tuple ? ")" : "]");
}

inline void print_entries(std::string& out, const mapping& map) {
  append(out, "{");
  for (std::string_view separator; const auto& [key, item] : map.entries) {
    append(out, std::exchange(separator, ", "));
    print_representation(out, key);
    append(out, ": ");
    print_representation(out, item);
  }
  append(out, "}");
}

inline void print_representation(std::string& out, const value& subject) {
  spend_steps(1);
  if (subject.is<undefined>()) return append(out, "Undefined");
  if (subject.is<none>()) return append(out, "None");
  if (const auto* flag = subject.as<bool>()) return append(out, *flag ? "True" : "False");
  if (const auto* number = subject.as<integer>()) return append(out, concat(*number));
  if (const auto* number = subject.as<double>()) return append(out, float_text(*number));
  if (subject.is<text>() && !subject.is_markup()) return print_quoted(out, string_in(subject));
  if (subject.is(flavor::list) || subject.is(flavor::tuple)) return print_items(out, *subject.as<sequence>());
  if (const auto* map = subject.as<mapping>()) return print_entries(out, *map);
  // Python would print an address in memory, or some such thing that no template means to.
  refuse("printing ", subject.is_markup() ? "a safe string inside a list or mapping" : describe(subject));
}

inline void print(std::string& out, const value& subject) {
  if (const auto* string = subject.as<text>()) {
    append(out, string->bytes);
  } else if (!subject.is<undefined>()) {
    print_representation(out, subject);
  }
}

inline std::string printed(const value& subject) {
  std::string out;
  print(out, subject);
  return out;
}

}  // namespace gradus::detail::jinja
