#pragma once

#include <array>
#include <string_view>
#include <vector>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// SmolLM3: Llama with no rope in some layers, which may have a window instead.
struct smollm3 {
  static constexpr auto model_types = std::to_array<std::string_view>({"smollm3"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    const decoder_defaults defaults{.kv_heads = 4, .tied = true, .rope = {.theta = 2e6, .max_positions = 32768}};
    decoder_reader net(read_decoder_config(settings, defaults), weights);
    const std::vector<double> listed = settings.numbers("no_rope_layers");  // 1 for a layer that has rope.
    if (settings.has("no_rope_layers") && std::ssize(listed) < net.layers())
      settings.refuse("no_rope_layers", "must list every layer");
    const auto lacks_rope = [&](index_t i) {
      return listed.empty() ? (i + 1) % settings.size("no_rope_layer_interval", 4) == 0 : listed[i] == 0;
    };
    const auto slides = net.config.layers_of_type("sliding_attention", lacks_rope);
    const index_t window = settings.get("use_sliding_window", false) ? net.config.window() : 0;
    const bool biased = settings.get("attention_bias", false);
    for (index_t i = 0; i < net.layers(); ++i) {
      auto attention = net.attention(net.layer(i).at("self_attn"),
                                     {.window = slides[i] ? window : 0, .input_bias = biased, .output_bias = biased});
      if (lacks_rope(i)) attention.rope.reset();
      net.add(attention, net.mlp(net.layer(i).at("mlp"), {.biased = settings.get("mlp_bias", false)}));
    }
    return net.finish();
  }
};

}  // namespace gradus::families
