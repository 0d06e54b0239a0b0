#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <gradus/io/adapter.hpp>
#include <gradus/models/loading/settings.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION config_file read_model_config(const std::filesystem::path& folder) {
  refuse_adapter(folder, [&](std::string_view file) {
    std::error_code ignored;  // Reading config.json reports the cause.
    return exists(folder / file, ignored);
  });
  config_file settings(folder / "config.json");
  for (const char* key : {"quantization_config", "transformers_weights", "attention_chunk_size"}) {
    if (settings.has(key)) settings.unsupported(key);
  }
  for (const char* key : {"per_layer_config", "kv_sharing_modes"}) {
    if (settings.has(key) && !settings.is_empty(key)) settings.unsupported(key);
  }
  return settings;
}

GRADUS_DEFINITION void require_plain_attention(const config_file& settings, bool has_encoder) {
  if (settings.has("sliding_window")) settings.unsupported("sliding_window");
  if (has_encoder && !settings.get("is_encoder_decoder", true)) settings.unsupported("is_encoder_decoder");
  // The key reaches an encoder too, which then cannot look ahead.
  if (settings.get("is_causal", !has_encoder) == has_encoder) settings.unsupported("is_causal");
}

GRADUS_DEFINITION std::string_view key_or_alias(const config_file& settings, std::string_view key,
                                                std::string_view alias) {
  return settings.has(alias) ? alias : key;
}

GRADUS_DEFINITION activation activation_named(const config_file& settings, std::string_view key,
                                              std::string_view name) {
  if (name == "relu") return activation::relu;
  if (name == "gelu" || name == "gelu_python") return activation::gelu;
  for (const char* tanh_form : {"gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_fast", "gelu_accurate"}) {
    if (name == tanh_form) return activation::gelu_tanh;
  }
  if (name == "silu" || name == "swish") return activation::silu;
  settings.unsupported(key);
}

GRADUS_DEFINITION activation activation_of(const config_file& settings, std::string_view key,
                                           std::string_view fallback) {
  return activation_named(settings, key, settings.get(key, std::string(fallback)));
}

GRADUS_DEFINITION index_t head_size_of(const config_file& settings, index_t hidden_size, std::string_view heads_key) {
  const index_t heads = settings.size(heads_key);
  if (hidden_size % heads != 0) settings.refuse(heads_key, concat("must divide the hidden size, ", hidden_size));
  return hidden_size / heads;
}

}  // namespace gradus::detail
