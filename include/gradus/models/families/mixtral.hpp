#pragma once

#include <array>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Mixtral: Mistral with experts.
struct mixtral {
  static constexpr auto model_types = std::to_array<std::string_view>({"mixtral"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    const decoder_defaults defaults{.kv_heads = 8, .epsilon = 1e-5F, .rope = {.theta = 1e6, .max_positions = 131072}};
    decoder_reader net(read_decoder_config(settings, defaults), weights);
    const index_t count = settings.size(settings.key_or_alias("num_local_experts", "num_experts"), 8);
    for (index_t i = 0; i < net.layers(); ++i) {
      net.add(net.attention(net.layer(i).at("self_attn"), {.window = net.config.window()}),
              net.experts(net.layer(i).at_first({"block_sparse_moe", "mlp"}, "gate.weight"), "gate", count,
                          {.experts_per_token = settings.size("num_experts_per_tok", 2)},
                          {.gate = "w1", .up = "w3", .down = "w2"}));
    }
    return net.finish();
  }
};

}  // namespace gradus::families
