#pragma once

// The files of a PEFT adapter, such as LoRA.

#include <filesystem>
#include <string>
#include <string_view>

#include <gradus/io/config_file.hpp>

namespace gradus::detail {

inline constexpr std::string_view adapter_config_file = "adapter_config.json";
inline constexpr std::string_view adapter_weights_file = "adapter_model.safetensors";
inline constexpr std::string_view pickled_adapter_file = "adapter_model.bin";

/// `has(file)` says what is in a folder or a repository. transformers applies an adapter that lies beside a model. Its
/// config alone, which merging often leaves beside the merged model, changes nothing.
template <class Predicate>
bool has_adapter(const Predicate& has) {
  return has(adapter_config_file) && (!has("config.json") || has(adapter_weights_file) || has(pickled_adapter_file));
}

[[noreturn]] inline void fail_for_pickled_adapter(const std::filesystem::path& source) {
  fail(failure_code::unsupported, source, ": the adapter is only there as a pickle (", pickled_adapter_file,
       "), which gradus does not read; save it as safetensors with PEFT's save_pretrained");
}

/// The folder or the repository of the model that an adapter was trained on, if `folder` has only the adapter.
inline std::string base_of_adapter(const std::filesystem::path& folder) {
  std::error_code ignored;  // Reading config.json reports the cause.
  if (exists(folder / "config.json", ignored) || !exists(folder / adapter_config_file, ignored)) return "";
  const config_file settings(folder / adapter_config_file);
  auto base = settings.get<std::string>("base_model_name_or_path");
  if (base.empty()) settings.refuse("base_model_name_or_path", "must name a model");
  return base;
}

}  // namespace gradus::detail
