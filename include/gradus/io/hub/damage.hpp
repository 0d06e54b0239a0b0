#pragma once

// A copy of the cache that ran out of room or time leaves files cut off, under their final names. Each is judged with
// no request, and by its own format where it has one, so that weights need no hashing and a user's edits stay.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>

#include <nlohmann/json.hpp>

#include <gradus/io/hub/hash.hpp>
#include <gradus/io/input_file.hpp>
#include <gradus/io/json.hpp>

namespace gradus::detail::hub {

/// The size that the header of a safetensors file implies, if it has a whole header.
inline std::optional<std::uint64_t> declared_size(const input_file& file) {
  std::uint64_t length = 0;
  if (file.size() < sizeof length) return std::nullopt;
  file.read(0, sizeof length, &length);
  if (length > std::min<std::uint64_t>(max_json_bytes, file.size() - sizeof length)) return std::nullopt;
  const nlohmann::json header = nlohmann::json::parse(file.read(sizeof length, length), nullptr, false);
  if (!header.is_object()) return std::nullopt;
  std::uint64_t end = 0;
  for (const nlohmann::json& tensor : header) {
    if (!tensor.contains("data_offsets")) continue;
    for (const nlohmann::json& offset : tensor["data_offsets"]) {
      if (offset.is_number_unsigned()) end = std::max(end, offset.get<std::uint64_t>());
    }
  }
  return sizeof length + length + end;
}

/// `path` is the file of that `name` in a snapshot, or its blob. A blob's own name is its hash.
inline bool may_be_cut_off(const std::filesystem::path& path, const std::filesystem::path& name,
                           const std::stop_token& stop) {
  const input_file file(path);
  if (name.extension() == ".json" && file.size() <= max_json_bytes) {
    const std::string text = file.read(0, file.size());
    return text.empty() || nesting_of(text).at_end > 0;
  }
  if (const auto size = declared_size(file)) return file.size() < *size;
  return !agrees_with_etag(file, canonical(path).filename().native(), stop);
}

/// Whether `part` is `whole` without its end.
inline bool is_start_of(const std::filesystem::path& part, const std::filesystem::path& whole) {
  return mapped_file(whole).bytes().starts_with(mapped_file(part).bytes());
}

}  // namespace gradus::detail::hub
