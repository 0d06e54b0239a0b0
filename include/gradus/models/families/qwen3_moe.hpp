#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Qwen3 with experts in some or all of its layers.
struct qwen3_moe {
  static constexpr auto model_types = std::to_array<std::string_view>({"qwen3_moe"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    decoder_reader net(read_decoder_config(settings, {.kv_heads = 4, .rope = {.max_positions = 32768}}), weights);
    const bool biased = settings.get("attention_bias", false);
    const attention_style attention{.window = settings.get("use_sliding_window", false) ? net.config.window(4096) : 0,
                                    .input_bias = biased,
                                    .output_bias = biased,
                                    .head_norms = true};
    const auto count = settings.get<index_t>(settings.key_or_alias("num_local_experts", "num_experts"), 128);
    const routing_options options{settings.size("num_experts_per_tok", 8), settings.get("norm_topk_prob", false)};
    const std::vector<double> dense = settings.numbers("mlp_only_layers");
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> mlp = net.layer(i).at("mlp");
      const bool is_sparse = count > 0 && (i + 1) % settings.size("decoder_sparse_step", 1) == 0 &&
                             std::count(dense.begin(), dense.end(), i) == 0;
      net.add(net.attention(net.layer(i).at("self_attn"), attention),
              is_sparse
                  ? net.experts(mlp, "gate", count, options, {.size = settings.size("moe_intermediate_size", 768)})
                  : token_layer<Device>(net.mlp(mlp)));
    }
    return net.finish();
  }
};

}  // namespace gradus::families
