#pragma once

// All that the program writes. A model's text and a file's may hold escape sequences, which a terminal would obey.

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>

namespace cli {

/// Control characters, but for tabs and line ends, are spelt as JSON spells them, so that a line of JSON keeps its
/// value.
inline std::string with_visible_controls(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
    const bool is_layout = text[i] == '\t' || text[i] == '\n' || text.substr(i).starts_with("\r\n");
    const bool is_c0 = (byte(i) < 0x20 && !is_layout) || byte(i) == 0x7F;
    const bool is_c1 = byte(i) == 0xC2 && byte(i + 1) >= 0x80 && byte(i + 1) < 0xA0;
    if (is_c1) ++i;
    if (is_c0 || is_c1) {
      shown.append("\\u00").append({digits[byte(i) / 16], digits[byte(i) % 16]});
    } else {
      shown += text[i];
    }
  }
  return shown;
}

/// To standard output. A failure is thrown.
inline void write(std::string_view text) {
  static const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  if (!(std::cout << (is_terminal ? with_visible_controls(text) : text) << std::flush))
    throw std::system_error(errno, std::generic_category(), "standard output");
}

/// To standard error.
inline void write_note(std::string_view text) {
  static const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
  std::cerr << (is_terminal ? with_visible_controls(text) : text);
}

/// A line for standard error, in the program's name.
inline std::string complaint(std::string_view message) { return "gradus: " + std::string(message) + '\n'; }

}  // namespace cli
