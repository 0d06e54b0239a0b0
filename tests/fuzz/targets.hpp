#pragma once

// Each file of this folder but entry.cpp is a program of its own, and lists its targets in one `named_targets`.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace fuzz {

/// For any input it must return, or throw `gradus::failure`.
using target = void (*)(std::string_view input);

inline std::map<std::string_view, target>& all_targets() {
  static std::map<std::string_view, target> all;
  return all;
}

struct named_targets {
  named_targets(std::initializer_list<std::pair<const std::string_view, target>> some) { all_targets().insert(some); }
};

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// An input that describes several files is a JSON object. Any other gives an empty one.
inline nlohmann::json object_in(std::string_view input) {
  nlohmann::json parsed = nlohmann::json::parse(input, nullptr, false);
  return parsed.is_object() ? parsed : nlohmann::json::object();
}

/// Writes those of `names` that `files` has, so that an input never chooses a path.
inline void write_files(const support::scratch_folder& folder, const nlohmann::json& files,
                        std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (files.contains(name))
      folder.write(name, files[name].is_string() ? files[name].get<std::string>() : files[name].dump());
  }
}

/// A safetensors file with a header of the right length, and its data at a multiple of 64 bytes.
inline std::string safetensors_of(std::string header, std::string_view data) {
  const std::uint64_t length = (header.size() + 8 + 63) / 64 * 64 - 8;
  header.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(header).append(data);
}

}  // namespace fuzz
