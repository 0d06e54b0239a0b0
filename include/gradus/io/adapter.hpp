#pragma once

// A PEFT adapter, such as LoRA. transformers applies one that lies beside a model, so it cannot be passed over.

#include <filesystem>
#include <string_view>

#include <gradus/types/failure.hpp>

namespace gradus::detail {

inline constexpr std::string_view adapter_config_file = "adapter_config.json";

/// `has(file)` says what is in the folder or the repository that `source` names. An adapter's config alone, which
/// merging often leaves beside the merged model, changes nothing.
template <class Predicate>
void refuse_adapter(const std::filesystem::path& source, const Predicate& has) {
  const bool has_base = has("config.json");
  if (has(adapter_config_file) && (!has_base || has("adapter_model.safetensors") || has("adapter_model.bin"))) {
    fail(failure_code::unsupported, source, ": ", adapter_config_file,
         " describes an adapter, which gradus does not apply; merge it into its base model with PEFT's "
         "merge_and_unload, and save that in a folder of its own");
  }
}

}  // namespace gradus::detail
