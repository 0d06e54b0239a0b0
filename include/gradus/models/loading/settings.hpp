#pragma once

// Keys that the configs of many families have, under various names.

#include <filesystem>
#include <string_view>

#include <gradus/io/config_file.hpp>
#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus::detail {

/// A folder's config.json, unless the folder or that file asks for something that no family has.
config_file read_model_config(const std::filesystem::path& folder);

/// For the families without windows: refuses the keys that would change how transformers attends in them.
void require_plain_attention(const config_file& settings, bool has_encoder);

/// transformers takes some of a family's keys under Llama's names too, and those win.
std::string_view key_or_alias(const config_file& settings, std::string_view key, std::string_view alias);

activation activation_named(const config_file& settings, std::string_view key, std::string_view name);

activation activation_of(const config_file& settings, std::string_view key, std::string_view fallback);

index_t head_size_of(const config_file& settings, index_t hidden_size, std::string_view heads_key);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/settings.ipp>
#endif
