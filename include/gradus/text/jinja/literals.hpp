#pragma once

// Numbers and strings as a template spells them.

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_name_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

struct scanned_literal {
  std::size_t length;
  value content;
};

/// After a dot, as in `rows.0.1`, only an integer may follow.
inline scanned_literal read_number(std::string_view source, bool may_be_float) {
  const auto at = [&](std::size_t position) { return position < source.size() ? source[position] : '\0'; };
  const auto end_of_digits = [&](std::size_t position) {
    while (is_digit(at(position)) || (at(position) == '_' && is_digit(at(position + 1)))) ++position;
    return position;
  };
  const std::size_t whole = end_of_digits(0);
  std::size_t end = whole;
  if (may_be_float && at(end) == '.' && is_digit(at(end + 1))) end = end_of_digits(end + 1);
  if (may_be_float && (at(end) == 'e' || at(end) == 'E')) {
    const std::size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    if (is_digit(at(exponent))) end = end_of_digits(exponent);
  }

  std::string digits(source.substr(0, end));
  std::erase(digits, '_');
  const auto read = [&](auto number) -> scanned_literal {
    if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc{}) {
      refuse("a number beyond 64 bits");
    }
    return {end, number};
  };
  return end == whole ? read(integer{}) : read(double{});
}

/// Takes the digits of an escape such as `\u00e9`: all `count` of them in hexadecimal, or up to that many in octal.
inline std::string take_numbered_character(std::string_view& rest, std::size_t count, int base) {
  std::uint32_t code = 0;
  const std::string_view digits = rest.substr(0, count);
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr;
  const auto length = static_cast<std::size_t>(end - digits.data());
  if ((base == 16 && length != count) || code > 0x10FFFF) fail(failure_code::bad_format, "a string has a bad escape");
  if (code >= 0xD800 && code <= 0xDFFF) refuse("a surrogate in a string");
  rest.remove_prefix(length);
  return encoded(static_cast<code_point>(code));
}

/// Takes what follows a backslash, by Python's rules.
inline std::string take_escape(std::string_view& rest) {
  constexpr std::string_view names = "\\'\"abfnrtv";
  constexpr std::string_view named = "\\'\"\a\b\f\n\r\t\v";
  const char letter = rest.front();
  if (letter >= '0' && letter <= '7') return take_numbered_character(rest, 3, 8);
  if (letter == 'N' || static_cast<unsigned char>(letter) > 0x7F) {
    refuse("the escape '\\", first_character(rest).bytes, '\'');
  }
  rest.remove_prefix(1);
  switch (letter) {
    case '\n': return {};
    case 'x': return take_numbered_character(rest, 2, 16);
    case 'u': return take_numbered_character(rest, 4, 16);
    case 'U': return take_numbered_character(rest, 8, 16);
    default: break;
  }
  const std::size_t index = names.find(letter);
  return index != std::string_view::npos ? std::string{named[index]} : std::string{'\\', letter};
}

inline scanned_literal read_string(std::string_view source) {
  std::string content;
  for (std::string_view rest = source.substr(1); !rest.empty();) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == source.front()) return {source.size() - rest.size(), std::move(content)};
    if (next == '\\' && !rest.empty()) {
      content += take_escape(rest);
    } else {
      content += next;
    }
  }
  fail(failure_code::bad_format, "the string is never closed");
}

}  // namespace gradus::detail::jinja
