#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <gradus/models/loading/llama_config.hpp>
#include <gradus/models/loading/settings.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

inline bool is_mistral(const model_config& sizes) {
  return sizes.model_type == "mistral" || sizes.model_type == "ministral";
}

inline model_config read_llama_sizes(const config_file& settings) {
  model_config sizes{.model_type = settings.get<std::string>("model_type"),
                     .vocab_size = settings.size("vocab_size"),
                     .hidden_size = settings.size("hidden_size"),
                     .intermediate_size = settings.size("intermediate_size"),
                     .layers = settings.size("num_hidden_layers"),
                     .heads = settings.size("num_attention_heads")};
  // Null stands for one to each head. So does a missing key, wherever the family's own number cannot be meant.
  const index_t usual = sizes.model_type == "llama" ? sizes.heads : is_mistral(sizes) ? 8 : 32;
  const bool is_usual = !settings.is_null("num_key_value_heads") && sizes.heads % usual == 0;
  sizes.kv_heads = settings.size("num_key_value_heads", is_usual ? usual : sizes.heads);
  if (sizes.heads % sizes.kv_heads != 0) settings.refuse("num_key_value_heads", "must divide num_attention_heads");
  sizes.head_size = settings.size("head_dim", sizes.model_type == "qwen3" ? 128 : sizes.hidden_size / sizes.heads);
  if (sizes.head_size > 1 << 16) settings.refuse("head_dim", "must be at most 65536");
  sizes.tie_word_embeddings = settings.get("tie_word_embeddings", false);
  return sizes;
}

/// Empty if the config does not list the layers.
inline std::vector<bool> read_sliding_layers(const config_file& settings, index_t layers) {
  std::vector<bool> slides;
  if (!settings.has("layer_types")) return slides;
  for (const std::string& type : settings.strings("layer_types")) {
    slides.push_back(type == "sliding_attention");
    if (!slides.back() && type != "full_attention" && type != "attention") settings.unsupported("layer_types");
  }
  if (std::ssize(slides) != layers) settings.refuse("layer_types", "must list every layer");
  return slides;
}

inline void read_windows(const config_file& settings, llama_config& config) {
  config.slides = read_sliding_layers(settings, config.sizes.layers);
  if (config.sizes.model_type == "llama") {
    const bool any_slides = config.slides.empty() || std::count(config.slides.begin(), config.slides.end(), true) > 0;
    if (any_slides && settings.has("sliding_window")) config.unused_window = settings.size("sliding_window");
  } else if (is_mistral(config.sizes) || settings.get("use_sliding_window", false)) {
    config.window = settings.is_null("sliding_window") ? 0 : settings.size("sliding_window", 4096);
    config.first_sliding_layer = is_mistral(config.sizes) ? 0 : settings.get<index_t>("max_window_layers", 28);
  }
}

GRADUS_DEFINITION llama_config read_llama_config(const config_file& settings) {
  if (!settings.get("is_causal", true)) settings.unsupported("is_causal");
  const model_config sizes = read_llama_sizes(settings);
  const bool llama = sizes.model_type == "llama";
  const bool qwen3 = sizes.model_type == "qwen3";
  const bool biased = (llama || qwen3) && settings.get("attention_bias", false);
  const index_t usual_positions = llama ? 2048 : is_mistral(sizes) ? 131072 : 32768;
  llama_config config{.sizes = sizes,
                      .rope = read_rope(settings, sizes.head_size, usual_positions),
                      .function = activation_of(settings, "hidden_act", "silu"),
                      .epsilon = settings.get("rms_norm_eps", 1e-6F),
                      .input_bias = biased || sizes.model_type == "qwen2",
                      .output_bias = biased,
                      .mlp_bias = llama && settings.get("mlp_bias", false),
                      .head_norms = qwen3};
  config.sizes.max_positions = config.rope.max_positions;
  read_windows(settings, config);
  return config;
}

GRADUS_DEFINITION void fail_past_unused_window(index_t window) {
  fail(failure_code::unsupported, "config.json: sliding_window is ", window,
       " and a row is longer, but Llama has no window; set it to null for full attention, or model_type to mistral");
}

}  // namespace gradus::detail
