#pragma once

#include <array>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Phi-3 and Phi-4: Llama with joined projections. Rope may turn only a part of each head.
struct phi3 {
  static constexpr auto model_types = std::to_array<std::string_view>({"phi3"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    decoder_reader net(
        read_decoder_config(
            settings, {.epsilon = 1e-5F,
                       .rope = {.max_positions = 4096, .original_max_positions = 4096, .partial_rotary_factor = 1}}),
        weights);
    for (index_t i = 0; i < net.layers(); ++i) {
      net.add(net.attention(net.layer(i).at("self_attn"), {.window = net.config.window(), .fused = "qkv_proj"}),
              net.mlp(net.layer(i).at("mlp"), {.gate = "", .up = "gate_up_proj"}));
    }
    return net.finish();
  }
};

}  // namespace gradus::families
