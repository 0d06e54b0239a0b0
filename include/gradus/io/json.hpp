#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <gradus/io/text_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Copying, comparing and printing a JSON value recurse, so its depth is bounded before it is built.
inline constexpr int max_json_depth = 256;

/// What the safetensors format allows a header. An index, the largest file of settings, says less of each tensor.
inline constexpr std::size_t max_json_bytes = 100'000'000;

/// Calls `visit(offset)` for each byte of a JSON text that is outside its strings.
template <class Visitor>
void for_each_unquoted(std::string_view text, const Visitor& visit) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      visit(i);
    } else if (text[i] == '\\') {
      ++i;
    }
  }
}

/// How many brackets are open.
struct json_nesting {
  int deepest = 0;
  int at_end = 0;
};

inline json_nesting nesting_of(std::string_view text) {
  json_nesting open;
  for_each_unquoted(text, [&](std::size_t i) {
    if (text[i] == '[' || text[i] == '{') open.deepest = std::max(open.deepest, ++open.at_end);
    if (text[i] == ']' || text[i] == '}') --open.at_end;
  });
  return open;
}

/// nlohmann's message without its "[json.exception...]" prefix.
inline std::string_view reason_of(const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

/// `source` names the text in errors.
template <class Json = nlohmann::json>
Json parse_json(std::string_view text, const std::filesystem::path& source) {
  // The parser takes a NUL for the end of the text. That is right only where NULs pad it.
  if (const std::size_t nul = text.find('\0'); text.find_first_not_of('\0', nul) != std::string_view::npos)
    fail(failure_code::bad_format, source, ": not valid JSON: byte ", nul + 1, " is NUL");
  if (nesting_of(text).deepest > max_json_depth) {
    fail(failure_code::limit_exceeded, source, ": the JSON is nested more than ", max_json_depth, " levels deep");
  }
  try {
    return Json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail(failure_code::bad_format, source, ": not valid JSON: ", reason_of(error));
  }
}

/// Python writes these words for the numbers that JSON lacks. transformers 5 writes `{"__float__": word}`.
inline constexpr auto python_floats =
    std::to_array<std::pair<std::string_view, double>>({{"-Infinity", -std::numeric_limits<double>::infinity()},
                                                        {"Infinity", std::numeric_limits<double>::infinity()},
                                                        {"NaN", std::numeric_limits<double>::quiet_NaN()}});

/// From Python's spelling to transformers', which is JSON.
inline std::string with_floats_tagged(std::string_view text) {
  std::string tagged;
  std::size_t copied = 0;
  for_each_unquoted(text, [&](std::size_t i) {
    for (const auto& [word, number] : python_floats) {
      if (i < copied || !text.substr(i).starts_with(word)) continue;
      tagged += concat(text.substr(copied, i - copied), R"({"__float__":")", word, R"("})");
      copied = i + word.size();
    }
  });
  return tagged.append(text.substr(copied));
}

template <class Json>
void untag_floats(Json& value) {
  if (!value.is_structured()) return;
  for (Json& item : value) untag_floats(item);
  for (const auto& [word, number] : python_floats) {
    if (value.size() == 1 && value.contains("__float__") && value.front() == std::string(word)) value = number;
  }
}

/// A file of a checkpoint, which Python wrote: it may hold `Infinity` and `NaN`.
template <class Json = nlohmann::json>
Json read_json_file(const std::filesystem::path& path) {
  Json content = parse_json<Json>(with_floats_tagged(read_text_file(path, max_json_bytes)), path);
  untag_floats(content);
  return content;
}

}  // namespace gradus::detail
