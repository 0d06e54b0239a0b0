#pragma once

#include <array>
#include <string>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Llama, and the families that differ from it in one way: Mistral has a window, Qwen2 biases its queries, keys and
/// values, and Qwen3 normalises its queries and keys.
struct llama {
  static constexpr auto model_types =
      std::to_array<std::string_view>({"llama", "mistral", "ministral", "qwen2", "qwen3"});

  template <class Device>
  static decoder<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    const auto type = file.get<std::string>("model_type");
    const bool is_llama = type == "llama";
    const bool is_qwen = type.starts_with("qwen");
    const bool is_qwen3 = type == "qwen3";
    decoder_defaults defaults{.tied = type == "mistral3"};
    if (!is_llama) {
      defaults.kv_heads = is_qwen ? 32 : 8;
      defaults.rope.max_positions = is_qwen ? 32768 : 131072;
    }
    if (is_qwen3) defaults.head_size = 128;
    decoder_reader net(read_decoder_config(file, defaults), weights);

    const config_file& settings = net.config.settings;
    const bool biased = (is_llama || is_qwen3) && settings.get("attention_bias", false);
    const index_t window = is_llama                                                ? net.config.window()
                           : is_qwen && !settings.get("use_sliding_window", false) ? 0
                                                                                   : net.config.window(4096);
    const index_t first_sliding = is_qwen && window > 0 ? settings.get<index_t>("max_window_layers", 28) : 0;
    const auto slides = net.config.layers_of_type("sliding_attention", [&](index_t i) { return i >= first_sliding; });
    for (index_t i = 0; i < net.layers(); ++i) {
      sequence_layer<Device> attention =
          net.attention(net.layer(i).at("self_attn"), {.window = slides[i] && !is_llama ? window : 0,
                                                       .input_bias = biased || type == "qwen2",
                                                       .output_bias = biased,
                                                       .head_norms = is_qwen3});
      if (is_llama && slides[i] && window > 0) attention = only_within(window, attention, settings);
      net.add(attention, net.mlp(net.layer(i).at("mlp"), {.biased = is_llama && settings.get("mlp_bias", false)}));
    }
    return net.finish();
  }

 private:
  /// Llama has no window, yet transformers' cache drops what lies before one that its config names. Past that length
  /// the tokens depend on where the prompt ended.
  template <class Device>
  static sequence_layer<Device> only_within(index_t window, const sequence_layer<Device>& attention,
                                            const config_file& settings) {
    return [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
      for (index_t row = 0; row < pass.cache.rows(); ++row) {
        if (pass.cache.length(row) <= window) continue;
        settings.refuse("sliding_window",
                        "a row is longer, and Llama has no window; set it to null for full attention, or model_type "
                        "to mistral",
                        failure_code::unsupported);
      }
      return attention(x, pass);
    };
  }
};

}  // namespace gradus::families
