#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// LFM2: a short gated convolution takes the place of attention in most layers.
struct lfm2 {
  static constexpr auto model_types = std::to_array<std::string_view>({"lfm2"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    if (settings.has("sliding_window")) settings.unsupported("sliding_window");
    decoder_config config =
        read_decoder_config(settings, {.kv_heads = 8,
                                       .tied = true,
                                       .epsilon = 1e-5F,
                                       .epsilon_key = "norm_eps",
                                       .activation_key = "",
                                       .intermediate_key = settings.key_or_alias("intermediate_size", "block_ff_dim"),
                                       .rope = {.theta = 1e6, .max_positions = 128000}});
    config.sizes.intermediate_size = adjusted(settings, config.sizes.intermediate_size);
    config.sizes.tie_word_embeddings = settings.get("tie_embedding", config.sizes.tie_word_embeddings);
    decoder_reader net(config, weights, {.final_norm = "embedding_norm"});
    const std::vector<double> attending = settings.numbers("full_attn_idxs");
    const auto convolves = config.layers_of_type("conv", [&](index_t i) {
      return settings.has("full_attn_idxs") && std::count(attending.begin(), attending.end(), i) == 0;
    });
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> layer = net.layer(i);
      net.add({.before_attention = net.norm(layer, "operator_norm"),
               .attention =
                   convolves[i] ? read_convolution(net, layer.at("conv")) : read_attention(net, layer.at("self_attn")),
               .before_mlp = net.norm(layer, "ffn_norm"),
               .mlp = net.mlp(layer.at("feed_forward"), {.gate = "w1", .up = "w3", .down = "w2"})});
    }
    return net.finish();
  }

 private:
  static index_t adjusted(const config_file& settings, index_t size) {
    if (!settings.get("block_auto_adjust_ff_dim", true)) return size;
    size = 2 * size / 3;
    if (settings.is_null("block_ffn_dim_multiplier")) return size;
    const double scaled = settings.get("block_ffn_dim_multiplier", 1.0) * static_cast<double>(size);
    if (scaled < 1 || scaled > 1e9) settings.refuse("block_ffn_dim_multiplier", "must leave a size");
    const index_t multiple = settings.size("block_multiple_of", 256);
    return (static_cast<index_t>(scaled) + multiple - 1) / multiple * multiple;
  }

  template <class Device>
  static sequence_layer<Device> read_attention(decoder_reader<Device>& net, const weight_reader<Device>& from) {
    decoder_attention<Device> attention = net.attention(from, {.output = "out_proj"});
    attention.query_norm = net.norm_of_heads(from, "q_layernorm", net.config.sizes.head_size);
    attention.key_norm = net.norm_of_heads(from, "k_layernorm", net.config.sizes.head_size);
    return attention;
  }

  template <class Device>
  static sequence_layer<Device> read_convolution(decoder_reader<Device>& net, const weight_reader<Device>& from) {
    const index_t size = net.config.sizes.hidden_size;
    const linear_style style{.biased = net.config.settings.get("conv_bias", false)};
    const auto in = from.up_projection(size, {{"in_proj", 3 * size}}, style);
    const auto convolve =
        from.convolution(net.layout(), "conv", size, net.config.settings.size("conv_L_cache", 3), style.biased);
    const auto out = from.down_projection(size, {"out_proj", size}, style);
    return [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
      const auto all = in(x);
      const auto part = [&](index_t i) { return slice<axis::hidden>(all, {i * size, (i + 1) * size}); };
      return out(part(1) * convolve(part(0) * part(2), pass.cache, pass.batch));
    };
  }
};

}  // namespace gradus::families
