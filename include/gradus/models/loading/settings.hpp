#pragma once

// Keys that the configs of many families have, under various names.

#include <filesystem>
#include <string_view>

#include <gradus/io/config_file.hpp>
#include <gradus/kernels/portable/layers/layers.hpp>

namespace gradus {

/// The activation that `key` names, in transformers' words.
activation read_activation(const config_file& settings, std::string_view key, std::string_view fallback);

/// The hidden size over the number of heads, which must divide it.
index_t read_head_size(const config_file& settings, index_t hidden_size, std::string_view heads_key);

/// For a family whose layers all attend alike and with no window: refuses the keys that would change that.
void require_plain_attention(const config_file& settings, bool has_encoder);

namespace detail {

/// A folder's config.json, unless it asks for something that no family has.
config_file read_model_config(const std::filesystem::path& folder);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/settings.ipp>
#endif
