#pragma once

// Python's string methods.

#include <cstddef>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/marks.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

inline constexpr std::size_t nowhere = std::string_view::npos;

/// Takes linear time, where `std::string_view::find` can take quadratic.
inline std::size_t find(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (part.size() > text.size()) return nowhere;
  const auto* found = static_cast<const char*>(::memmem(text.data(), text.size(), part.data(), part.size()));
  const std::size_t position = found != nullptr ? static_cast<std::size_t>(found - text.data()) : nowhere;
  spend_bytes(found != nullptr ? position + part.size() : text.size());
  return position;
}

/// The characters to strip. Without a set, they are white space.
using character_set = std::optional<std::string_view>;

inline bool belongs_to(const character& candidate, const character_set& set) {
  return set ? find(*set, candidate.bytes) != nowhere : is_space(candidate.code);
}

inline std::string_view strip_left(std::string_view text, const character_set& set = {}) {
  while (!text.empty() && belongs_to(first_character(text), set)) take_character(text);
  return text;
}

inline std::string_view strip_right(std::string_view text, const character_set& set = {}) {
  while (!text.empty() && belongs_to(last_character(text), set)) text.remove_suffix(last_character(text).bytes.size());
  return text;
}

inline std::string_view strip(std::string_view text, const character_set& set = {}) {
  return strip_right(strip_left(text, set), set);
}

inline character_set character_set_in(const value& argument) {
  return argument.is<none>() ? character_set() : string_in(argument);
}

// In the functions below, a negative `limit` is no limit.

inline values split_at(std::string_view text, std::string_view separator, integer limit) {
  if (separator.empty()) fail(failure_code::invalid_argument, "split: the separator is empty");
  values parts;
  for (std::size_t end = 0; std::ssize(parts) != limit && (end = find(text, separator)) != nowhere;) {
    // A marked separator takes its marks with it, or they would keep the parts from being stripped.
    std::string_view part = text.substr(0, end);
    text.remove_prefix(end + separator.size());
    if (part.ends_with(opening_mark) && text.starts_with(closing_mark)) {
      part.remove_suffix(1);
      text.remove_prefix(1);
    }
    parts.emplace_back(std::string(part));
  }
  parts.emplace_back(std::string(text));
  return parts;
}

inline values split_at_spaces(std::string_view text, integer limit) {
  values parts;
  for (text = strip_left(text); !text.empty(); text = strip_left(text)) {
    std::string_view rest = std::ssize(parts) == limit ? std::string_view() : text;
    while (!rest.empty() && !is_space(first_character(rest).code)) take_character(rest);
    parts.emplace_back(std::string(text.substr(0, text.size() - rest.size())));
    text = rest;
  }
  return parts;
}

/// The bytes in reverse, so that a search from the start finds the last occurrence. Marks still open and close.
inline std::string mirrored(std::string_view text) {
  spend_bytes(text.size());
  std::string result(text.rbegin(), text.rend());
  for (char& byte : result) {
    if (byte == opening_mark || byte == closing_mark) byte = byte == opening_mark ? closing_mark : opening_mark;
  }
  return result;
}

inline values split_from_end(std::string_view text, std::string_view separator, integer limit) {
  values parts = split_at(mirrored(text), mirrored(separator), limit);
  for (value& part : parts) part = mirrored(string_in(part));
  return {parts.rbegin(), parts.rend()};
}

inline values split_lines(std::string_view text) {
  values lines;
  std::string line;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code == '\r' && text.starts_with('\n')) continue;
    if (!is_line_break(code)) line += bytes;
    if (is_line_break(code) || text.empty()) {
      lines.emplace_back(line);
      line.clear();
    }
  }
  return lines;
}

inline std::string replace(std::string_view text, std::string_view from, std::string_view to, integer limit) {
  std::string result;
  for (integer count = 0; count != limit; ++count) {
    const std::size_t start = find(text, from);
    if (start == nowhere) break;
    append(result, text.substr(0, start));
    append(result, to);
    text.remove_prefix(start + from.size());
    if (from.empty()) {  // The empty text is found between any two characters.
      if (text.empty()) break;
      append(result, take_character(text).bytes);
    }
  }
  append(result, text);
  return result;
}

inline std::string repeat(std::string_view text, integer count) {
  std::string result;
  for (; count > 0 && !text.empty(); --count) append(result, text);
  return result;
}

inline std::string escape_html(std::string_view text) {
  std::string result;
  for (const char& c : text) {
    switch (c) {
      case '&': append(result, "&amp;"); break;
      case '<': append(result, "&lt;"); break;
      case '>': append(result, "&gt;"); break;
      case '\'': append(result, "&#39;"); break;
      case '"': append(result, "&#34;"); break;
      default: append(result, {&c, 1});
    }
  }
  return result;
}

}  // namespace gradus::detail::jinja
