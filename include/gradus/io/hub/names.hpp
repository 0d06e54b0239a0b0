#pragma once

// Names come from users, servers and shard indexes, and end up in paths and URLs. All are checked here first.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <gradus/types/failure.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail::hub {

// <cctype> follows the locale; protocols do not.
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }

constexpr bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

constexpr bool is_unreserved(char c) { return is_word_character(c) || c == '-' || c == '.'; }

inline std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

inline bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A repository hashes with SHA-1 or with SHA-256.
inline bool is_commit(std::string_view text) { return is_hex(text, 40) || is_hex(text, 64); }

inline bool is_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/\\") == std::string_view::npos &&
         std::ranges::none_of(name, is_control);
}

/// Whether the path, joined to any folder, names something inside that folder.
inline bool stays_inside(std::string_view path) {
  for (std::size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (!is_file_name(path.substr(0, slash))) return false;
    path.remove_prefix(slash + 1);
  }
  return is_file_name(path);
}

/// The Hub's rule for `model` or `owner/model`. "--" is ruled out because it stands for "/" in the cache.
inline bool is_repository_name(std::string_view name) {
  const auto is_part = [](std::string_view part) {
    return !part.empty() && part.size() <= 96 && is_word_character(part.front()) && is_word_character(part.back()) &&
           std::ranges::all_of(part, is_unreserved) && part.find("--") == std::string_view::npos &&
           part.find("..") == std::string_view::npos;
  };
  const std::size_t slash = name.find('/');
  return is_part(name.substr(0, slash)) && (slash == std::string_view::npos || is_part(name.substr(slash + 1)));
}

inline void check_revision(std::string_view revision) {
  if (!stays_inside(revision)) {
    fail(failure_code::invalid_argument, "hub::resolve: \"", revision, "\" cannot be a branch, a tag or a commit");
  }
}

inline std::string percent_encoded(std::string_view text, std::string_view kept = "") {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_unreserved(c) || kept.find(c) != std::string_view::npos) {
      result += c;
    } else {
      result += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return result;
}

}  // namespace gradus::detail::hub
