#pragma once

// OLMo 2 is Llama with its norms after each layer, and with a norm over all its queries and another over all its keys.

#include <array>
#include <string_view>

#include <gradus/models.hpp>

struct olmo2 {
  static constexpr auto model_types = std::to_array<std::string_view>({"olmo2"});

  template <class Device>
  static auto read(const gradus::config_file& settings, const gradus::weight_reader<Device>& weights) {
    using namespace gradus;
    decoder_reader net(read_decoder_config(settings, {.epsilon = 1e-5F}), weights);
    const model_config& sizes = net.config.sizes;
    const bool biased = settings.get("attention_bias", false);
    for (index_t i = 0; i < net.layers(); ++i) {
      const auto layer = net.layer(i);
      const auto over_all = [&](std::string_view name, index_t heads) {
        const auto norm = net.template norm<dim<axis::hidden>>(layer, name, heads * sizes.head_size);
        return [norm](const head_features<Device>& x) { return split_heads(norm(merge_heads(x)), x.sizes()[2]); };
      };
      const auto query_norm = over_all("self_attn.q_norm", sizes.heads);
      const auto key_norm = over_all("self_attn.k_norm", sizes.kv_heads);
      const auto plain = net.attention(layer.at("self_attn"), {.input_bias = biased, .output_bias = biased});
      const auto attention = [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
        const auto [queries, keys, values] = plain.project(x, pass);
        return plain.output(plain.attend({query_norm(queries), key_norm(keys), values}, pass));
      };
      net.add({.attention = attention,
               .after_attention = net.norm(layer, "post_attention_layernorm"),
               .mlp = net.mlp(layer.at("mlp")),
               .after_mlp = net.norm(layer, "post_feedforward_layernorm")});
    }
    return net.finish();
  }
};
