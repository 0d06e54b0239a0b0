#pragma once

#include <array>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// gpt-oss: attention with sinks, a window in every other layer, and experts with biases and a clamped activation.
struct gpt_oss {
  static constexpr auto model_types = std::to_array<std::string_view>({"gpt_oss"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    const decoder_defaults defaults{.kv_heads = 8,
                                    .head_size = 64,
                                    .epsilon = 1e-5F,
                                    .rope = {.theta = 150000, .max_positions = 131072, .needs_settings = true}};
    decoder_reader net(read_decoder_config(settings, defaults), weights);
    const auto slides = net.config.layers_of_type("sliding_attention", [](index_t i) { return i % 2 == 0; });
    const bool biased = settings.get("attention_bias", true);
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> from = net.layer(i).at("self_attn");
      auto attention = net.attention(
          from, {.window = slides[i] ? net.config.window(128) : 0, .input_bias = biased, .output_bias = biased});
      attention.options.sinks = from.template values<shape<dim<axis::head>>>("sinks", {net.config.sizes.heads});
      net.add(attention, read_experts(net, net.layer(i).at("mlp")));
    }
    return net.finish();
  }

 private:
  template <class Device>
  static token_layer<Device> read_experts(const decoder_reader<Device>& net, const weight_reader<Device>& from) {
    using embed = dim<axis::embed>;
    using hidden = dim<axis::hidden>;
    const config_file& settings = net.config.settings;
    const index_t width = net.config.sizes.hidden_size;
    const index_t size = net.config.sizes.intermediate_size;
    const index_t count = settings.size(settings.key_or_alias("num_local_experts", "num_experts"), 128);
    const routing_options options{settings.size("num_experts_per_tok", 4)};
    constexpr linear_style style{.biased = true, .transposed = true};
    const auto router = net.router(from, "router", count, options, /*biased=*/true);
    const auto up =
        from.template stacked_experts<embed, hidden>(count, width, {"experts.gate_up_proj", 2 * size}, style);
    const auto down = from.template stacked_experts<hidden, embed>(count, size, {"experts.down_proj", width}, style);
    const float alpha = settings.get("swiglu_alpha", 1.702F);
    const float limit = settings.get("swiglu_limit", 7.0F);
    return [=](const token_features<Device>& x) {
      const routing<Device> chosen(router(x), options);
      const auto both = up(x, chosen);
      const auto gate = minimum(slice<axis::hidden>(both, {.step = 2}), limit);
      const auto factor = clamp(slice<axis::hidden>(both, {.begin = 1, .step = 2}), -limit, limit) + 1;
      return chosen.mix(down(factor * activate(activation::silu, gate * alpha) / alpha, chosen));
    };
  }
};

}  // namespace gradus::families
