#pragma once

// The small files beside a tokenizer, any of which may be absent.

#include <filesystem>
#include <system_error>

#include <nlohmann/json.hpp>

#include <gradus/io/json.hpp>
#include <gradus/text/basics/limits.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// True of a broken link too: reading it then fails by name, where skipping it would quietly change the prompt.
inline bool is_listed(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::symlink_status(path, ignored).type() != std::filesystem::file_type::not_found;
}

inline void check_settings_size(const std::filesystem::path& path) {
  std::error_code error;  // Reading the file reports the cause.
  if (const auto size = std::filesystem::file_size(path, error); !error && size > max_tree_bytes) {
    fail(failure_code::limit_exceeded, path, ": the file is over ", max_tree_bytes >> 20, " MiB long");
  }
}

inline nlohmann::json read_object_if_any(const std::filesystem::path& path) {
  if (!is_listed(path)) return nlohmann::json::object();
  check_settings_size(path);
  nlohmann::json content = read_json_file(path);
  if (!content.is_object()) fail(failure_code::bad_format, path, ": expected a JSON object");
  return content;
}

/// Calls `read`, and starts the message of any failure with `source`.
template <class Source, class Reader>
auto reading(const Source& source, Reader read) {
  try {
    return read();
  } catch (const failure& cause) {
    fail(cause.code(), source, ": ", cause.what());
  }
}

}  // namespace gradus::detail::tokenizing
