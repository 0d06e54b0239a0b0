#pragma once

#include <array>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// GPT-NeoX and Pythia. Attention and the feed-forward read the same input, and rope turns a part of each head.
struct gpt_neox {
  static constexpr auto model_types = std::to_array<std::string_view>({"gpt_neox"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    require_plain_attention(settings, /*has_encoder=*/false);
    const decoder_defaults defaults{
        .epsilon = 1e-5F,
        .epsilon_key = "layer_norm_eps",
        .activation = "gelu",
        .rope = {
            .partial_rotary_factor = 0.25, .theta_key = "rotary_emb_base", .partial_rotary_factor_key = "rotary_pct"}};
    decoder_reader net(read_decoder_config(settings, defaults), weights,
                       {norm_kind::layer, "gpt_neox", "embed_in", "final_layer_norm", "embed_out"});
    const model_config& sizes = net.config.sizes;
    const bool biased = settings.get("attention_bias", true);
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> layer = net.layer(i);
      const sequence_layer<Device> attention = head_by_head(
          net.attention(layer.at("attention"),
                        {.input_bias = biased, .output_bias = biased, .fused = "query_key_value", .output = "dense"}));
      const feed_forward<Device> mlp{
          layer.up_projection(sizes.hidden_size, {{"mlp.dense_h_to_4h", sizes.intermediate_size}}, {.biased = true}),
          layer.down_projection(sizes.intermediate_size, {"mlp.dense_4h_to_h", sizes.hidden_size}, {.biased = true}),
          net.config.function};
      if (!settings.get("use_parallel_residual", true)) {
        net.add(attention, mlp);
        continue;
      }
      net.add_block(
          [=, first = net.norm(layer, "input_layernorm"), second = net.norm(layer, "post_attention_layernorm")](
              const token_features<Device>& x, const forward_pass<Device>& pass) {
            return mlp(second(x)) + attention(first(x), pass) + x;
          });
    }
    return net.finish();
  }

 private:
  /// The projection gives each head its query, key and value in turn.
  template <class Device>
  static sequence_layer<Device> head_by_head(const decoder_attention<Device>& attention) {
    return [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
      const auto all = split_heads(attention.layer.in(x), pass.cache.layout().head_size);
      const auto part = [&](index_t first) { return slice<axis::head>(all, {.begin = first, .step = 3}); };
      return attention.output(attention.attend({part(0), part(1), part(2)}, pass));
    };
  }
};

}  // namespace gradus::families
