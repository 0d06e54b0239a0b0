#pragma once

// A folder that has only an adapter stands for its base model with that adapter.

#include <filesystem>
#include <string>

#include <gradus/io/adapter.hpp>
#include <gradus/models/loading/options.hpp>

namespace gradus::detail {

inline load_options with_adapter(load_options options, const std::filesystem::path& folder) {
  if (!options.adapter.empty())
    fail(failure_code::unsupported, folder, ": this is an adapter, so ", options.adapter, " cannot be added to it");
  options.adapter = folder;
  return options;
}

inline std::filesystem::path local_base_of(const std::filesystem::path& folder, const std::string& base) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(base, ignored)) {
    fail(failure_code::not_found, folder / adapter_config_file, ": its base model, ", base,
         ", is no folder; a pipeline fetches it, or else load it yourself, with this folder as load_options::adapter");
  }
  return base;
}

}  // namespace gradus::detail
