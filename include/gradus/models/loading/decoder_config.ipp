#pragma once

#include <string>
#include <utility>
#include <vector>

#include <gradus/models/loading/decoder_config.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION std::vector<bool> decoder_config::layers_of_type(
    std::string_view type, const std::function<bool(index_t)>& otherwise) const {
  std::vector<bool> found;
  if (!settings.has("layer_types")) {
    for (index_t layer = 0; layer < sizes.layers; ++layer) found.push_back(otherwise(layer));
    return found;
  }
  for (const std::string& each : settings.strings("layer_types")) {
    found.push_back(each == type);
    if (each != type && each != "full_attention" && each != "attention") settings.unsupported("layer_types");
  }
  if (std::ssize(found) != sizes.layers) settings.refuse("layer_types", "must list every layer");
  return found;
}

GRADUS_DEFINITION index_t decoder_config::window(index_t fallback) const {
  return settings.has("sliding_window")       ? settings.size("sliding_window")
         : settings.is_null("sliding_window") ? 0
                                              : fallback;
}

GRADUS_DEFINITION decoder_config read_decoder_config(const config_file& file, const decoder_defaults& defaults) {
  const config_file settings = file.has("text_config") ? file.section("text_config") : file;
  if (!settings.get("is_causal", true)) settings.unsupported("is_causal");
  if (!defaults.reads_per_layer_config && settings.has_items("per_layer_config"))
    settings.unsupported("per_layer_config");

  model_config sizes{.model_type = file.get<std::string>("model_type"),
                     .vocab_size = settings.size("vocab_size", defaults.vocab_size),
                     .hidden_size = settings.size("hidden_size"),
                     .intermediate_size = settings.size(defaults.intermediate_key),
                     .layers = settings.size("num_hidden_layers"),
                     .heads = settings.size("num_attention_heads", defaults.heads)};
  if (sizes.layers > 1 << 16) settings.refuse("num_hidden_layers", "must be at most 65536");
  // Null stands for one to each head. So does a missing key, wherever the family's own number cannot be meant.
  const index_t usual = defaults.kv_heads.value_or(sizes.heads);
  const bool is_usual = !settings.is_null("num_key_value_heads") && sizes.heads % usual == 0;
  sizes.kv_heads = settings.size("num_key_value_heads", is_usual ? usual : sizes.heads);
  if (sizes.heads % sizes.kv_heads != 0) settings.refuse("num_key_value_heads", "must divide num_attention_heads");
  sizes.head_size = settings.size("head_dim", defaults.head_size.value_or(sizes.hidden_size / sizes.heads));
  sizes.tie_word_embeddings =
      file.get("tie_word_embeddings", defaults.tied) || settings.get("tie_word_embeddings", false);

  rope_config rope = read_rope_config(settings, sizes.head_size, defaults.rope);
  sizes.max_positions = rope.max_positions;
  sizes.length_scaling = rope.scaling;
  return {settings, std::move(sizes), std::move(rope),
          read_activation(settings, defaults.activation_key, defaults.activation),
          settings.get(defaults.epsilon_key, defaults.epsilon)};
}

}  // namespace gradus
