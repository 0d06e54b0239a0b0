#pragma once

// Two bytes that stand round a part of a string, so that its place can be told after rendering. No UTF-8 text holds
// them, and printing, escaping and changes of case leave them as they are.

#include <string>
#include <string_view>

namespace gradus::detail::jinja {

inline constexpr char opening_mark = '\xFE';
inline constexpr char closing_mark = '\xFF';
inline constexpr std::string_view both_marks = "\xFE\xFF";

inline std::string without_marks(std::string text) {
  std::erase_if(text, [](char byte) { return byte == opening_mark || byte == closing_mark; });
  return text;
}

}  // namespace gradus::detail::jinja
