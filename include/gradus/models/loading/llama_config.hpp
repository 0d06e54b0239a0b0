#pragma once

// The configs of Llama, Mistral and Qwen look alike, but transformers reads other keys of each, with other defaults.

#include <optional>
#include <vector>

#include <gradus/io/config_file.hpp>
#include <gradus/models/loading/rope_config.hpp>
#include <gradus/models/running/architecture.hpp>

namespace gradus::detail {

struct llama_config {
  model_config sizes;
  rope_config rope;
  activation function = activation::silu;
  float epsilon = 0;
  bool input_bias = false;  ///< Of the queries, keys and values.
  bool output_bias = false;
  bool mlp_bias = false;
  bool head_norms = false;

  index_t window = 0;
  index_t first_sliding_layer = 0;
  std::vector<bool> slides{};  ///< For each layer, if the config lists them.

  /// Llama has no window, yet transformers' cache drops what lies before one that its config names. Past that length
  /// the tokens depend on where the prompt ended.
  std::optional<index_t> unused_window{};

  /// 0 for none.
  [[nodiscard]] index_t window_of(index_t layer) const {
    return (slides.empty() ? layer >= first_sliding_layer : slides[layer]) ? window : 0;
  }
};

llama_config read_llama_config(const config_file& settings);

[[noreturn]] void fail_past_unused_window(index_t window);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/llama_config.ipp>
#endif
