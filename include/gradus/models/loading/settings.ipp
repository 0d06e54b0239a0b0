#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <gradus/models/loading/settings.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION activation read_activation(const config_file& settings, std::string_view key,
                                             std::string_view fallback) {
  const std::string name = settings.get(key, std::string(fallback));
  if (name == "relu") return activation::relu;
  if (name == "gelu" || name == "gelu_python") return activation::gelu;
  for (const char* tanh_form : {"gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_fast", "gelu_accurate"}) {
    if (name == tanh_form) return activation::gelu_tanh;
  }
  if (name == "silu" || name == "swish") return activation::silu;
  settings.refuse(key, detail::concat("gradus lacks the activation ", name), failure_code::unsupported);
}

GRADUS_DEFINITION index_t read_head_size(const config_file& settings, index_t hidden_size, std::string_view heads_key) {
  const index_t heads = settings.size(heads_key);
  if (hidden_size % heads != 0)
    settings.refuse(heads_key, detail::concat("must divide the hidden size, ", hidden_size));
  return hidden_size / heads;
}

GRADUS_DEFINITION void require_plain_attention(const config_file& settings, bool has_encoder) {
  if (settings.has("sliding_window")) settings.unsupported("sliding_window");
  if (settings.has_items("per_layer_config")) settings.unsupported("per_layer_config");
  if (has_encoder && !settings.get("is_encoder_decoder", true)) settings.unsupported("is_encoder_decoder");
  // The key reaches an encoder too, which then cannot look ahead.
  if (settings.get("is_causal", !has_encoder) == has_encoder) settings.unsupported("is_causal");
}

GRADUS_DEFINITION config_file detail::read_model_config(const std::filesystem::path& folder) {
  config_file settings(folder / "config.json");
  for (const config_file& place : {settings, settings.section("text_config")}) {
    for (const char* key : {"transformers_weights", "attention_chunk_size", "kv_sharing_modes"}) {
      if (place.has_items(key)) place.unsupported(key);
    }
    const auto method = place.section("quantization_config").get<std::string>("quant_method", "");
    if (place.has("quantization_config") && method != "fp8" && method != "mxfp4")
      place.refuse("quantization_config", "gradus reads only the methods fp8 and mxfp4", failure_code::unsupported);
  }
  return settings;
}

}  // namespace gradus
