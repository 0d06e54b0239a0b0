#pragma once

#include <array>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Granite: Llama with four constants, and perhaps experts.
struct granite {
  static constexpr auto model_types = std::to_array<std::string_view>({"granite", "granitemoe"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    decoder_reader net(read_decoder_config(settings), weights);
    if (settings.has("sliding_window")) settings.unsupported("sliding_window");
    const bool biased = settings.get("attention_bias", false);
    for (index_t i = 0; i < net.layers(); ++i) {
      auto attention = net.attention(net.layer(i).at("self_attn"), {.input_bias = biased, .output_bias = biased});
      attention.options.scale = settings.get("attention_multiplier", 1.0F);
      net.add(attention, read_mlp(net, net.layer(i)), settings.get("residual_multiplier", 1.0F));
    }
    return net.finish(
        {.embedding = settings.get("embedding_multiplier", 1.0F), .logits = 1 / settings.get("logits_scaling", 1.0F)});
  }

 private:
  template <class Device>
  static token_layer<Device> read_mlp(const decoder_reader<Device>& net, const weight_reader<Device>& layer) {
    const config_file& settings = net.config.settings;
    if (net.config.sizes.model_type == "granite")
      return net.mlp(layer.at("mlp"), {.biased = settings.get("mlp_bias", false)});
    const weight_reader<Device> experts = layer.at("block_sparse_moe");
    return net.experts(experts, experts.first_of({"router.layer", "router"}), settings.size("num_local_experts", 8),
                       {.experts_per_token = settings.size("num_experts_per_tok", 2)},
                       {.gate = "", .up = "input_linear.weight", .down = "output_linear.weight"});
  }
};

}  // namespace gradus::families
