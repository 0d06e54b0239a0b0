#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/io/text_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Copying, comparing and printing a JSON value recurse, so its depth is bounded before it is built.
inline constexpr int max_json_depth = 256;

/// What the safetensors format allows a header. An index, the largest file of settings, says less of each tensor.
inline constexpr std::size_t max_json_bytes = 100'000'000;

inline void check_json_depth(std::string_view text, const std::filesystem::path& source) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > max_json_depth) {
      fail(failure_code::limit_exceeded, source, ": the JSON is nested more than ", max_json_depth, " levels deep");
    }
  }
}

/// nlohmann's message without its "[json.exception...]" prefix.
inline std::string_view reason_of(const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

/// `source` names the text in errors.
template <class Json = nlohmann::json>
Json parse_json(std::string_view text, const std::filesystem::path& source) {
  check_json_depth(text, source);
  // The parser takes a NUL for the end of the text. That is right only where NULs pad it.
  if (const std::size_t nul = text.find('\0'); text.find_first_not_of('\0', nul) != std::string_view::npos)
    fail(failure_code::bad_format, source, ": not valid JSON: byte ", nul + 1, " is NUL");
  try {
    return Json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail(failure_code::bad_format, source, ": not valid JSON: ", reason_of(error));
  }
}

template <class Json = nlohmann::json>
Json read_json_file(const std::filesystem::path& path) {
  return parse_json<Json>(read_text_file(path, max_json_bytes), path);
}

}  // namespace gradus::detail
