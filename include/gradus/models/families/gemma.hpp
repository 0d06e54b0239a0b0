#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Gemma 2 and 3: a norm on both sides of each layer, and windows in most layers. Gemma 2 caps its attention scores.
/// Gemma 3 normalises its queries and keys, and its sliding layers have a rope of their own.
struct gemma {
  static constexpr auto model_types = std::to_array<std::string_view>({"gemma2", "gemma3", "gemma3_text"});

  template <class Device>
  static decoder<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    const bool is_third = file.get<std::string>("model_type") != "gemma2";
    const rope_defaults full{.theta = 1e6, .max_positions = 131072, .layer_type = "full_attention"};
    const rope_defaults sliding{
        .layer_type = "sliding_attention", .theta_key = "rope_local_base_freq", .takes_rope_scaling = false};
    const decoder_defaults defaults{.vocab_size = is_third ? 262208 : 256000,
                                    .heads = 8,
                                    .kv_heads = 4,
                                    .head_size = 256,
                                    .tied = true,
                                    .activation = "gelu_pytorch_tanh",
                                    .activation_key = "hidden_activation",
                                    .rope = is_third ? full : rope_defaults{.max_positions = 8192}};
    decoder_reader net(read_decoder_config(file, defaults), weights, {.norms = norm_kind::offset_rms});
    const config_file& settings = net.config.settings;
    if (settings.get("use_bidirectional_attention", false)) settings.unsupported("use_bidirectional_attention");

    const auto cap = [&](std::string_view key, float usual) {
      return settings.get(key, is_third || settings.is_null(key) ? 0 : usual);
    };
    const index_t period = is_third ? settings.size("sliding_window_pattern", 6) : 2;
    const auto slides =
        net.config.layers_of_type("sliding_attention", [&](index_t i) { return (i + 1) % period != 0; });
    const auto sliding_rope =
        is_third ? rotary_embedding<Device>(read_rope_config(settings, net.config.sizes.head_size, sliding)) : net.rope;
    const bool biased = settings.get("attention_bias", false);
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> layer = net.layer(i);
      auto attention = net.attention(layer.at("self_attn"), {.window = slides[i] ? net.config.window(4096) : 0,
                                                             .input_bias = biased,
                                                             .output_bias = biased,
                                                             .head_norms = is_third});
      if (slides[i]) attention.rope = sliding_rope;
      attention.options.scale = 1 / std::sqrt(settings.get("query_pre_attn_scalar", 256.0F));
      attention.options.soft_cap = is_third ? 0 : cap("attn_logit_softcapping", 50);
      net.add({net.norm(layer, "input_layernorm"), attention, net.norm(layer, "post_attention_layernorm"),
               net.norm(layer, "pre_feedforward_layernorm"), net.mlp(layer.at("mlp")),
               net.norm(layer, "post_feedforward_layernorm")});
    }
    // transformers' model for images caps no logits.
    return net.finish({.embedding = std::sqrt(static_cast<float>(net.config.sizes.hidden_size)),
                       .soft_cap = file.has("text_config") ? 0 : cap("final_logit_softcapping", 30)});
  }
};

}  // namespace gradus::families
