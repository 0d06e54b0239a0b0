#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Qwen3.5 and its successors, dense or with experts. The gated delta rule takes the place of attention in most layers,
/// and the others gate their attention.
struct qwen3_5 {
  static constexpr auto model_types =
      std::to_array<std::string_view>({"qwen3_5", "qwen3_5_text", "qwen3_5_moe", "qwen3_5_moe_text"});

  template <class Device>
  static decoder<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    const bool has_experts = file.get<std::string>("model_type").starts_with("qwen3_5_moe");
    const decoder_defaults defaults{.kv_heads = has_experts ? 2 : 4,
                                    .head_size = 256,
                                    .intermediate_key = has_experts ? "moe_intermediate_size" : "intermediate_size",
                                    .rope = {.max_positions = 32768, .partial_rotary_factor = 0.25}};
    decoder_reader net(read_decoder_config(file, defaults), weights, {.norms = norm_kind::offset_rms});
    const config_file& settings = net.config.settings;
    if (settings.has("sliding_window")) settings.unsupported("sliding_window");
    const auto recurs = net.config.layers_of_type(
        "linear_attention", [&](index_t i) { return (i + 1) % settings.size("full_attention_interval", 4) != 0; });
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> layer = net.layer(i);
      net.add(recurs[i] ? read_delta_layer(net, layer.at("linear_attn")) : read_attention(net, layer.at("self_attn")),
              has_experts ? read_experts(net, layer.at("mlp")) : net.mlp(layer.at("mlp")));
    }
    return net.finish();
  }

 private:
  /// The projection gives each head its query and then a gate.
  template <class Device>
  static sequence_layer<Device> read_attention(decoder_reader<Device>& net, const weight_reader<Device>& from) {
    const bool biased = net.config.settings.get("attention_bias", false);
    const auto attention =
        net.attention(from, {.input_bias = biased, .output_bias = biased, .head_norms = true, .queries_per_head = 2});
    return [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
      auto heads = attention.project(x, pass);
      const auto gates = sigmoid(slice<axis::head>(heads.queries, {.begin = 1, .step = 2}));
      heads.queries = slice<axis::head>(heads.queries, {.step = 2});
      return attention.output(attention.attend(heads, pass) * gates);
    };
  }

  template <class Device>
  static sequence_layer<Device> read_delta_layer(decoder_reader<Device>& net, const weight_reader<Device>& from) {
    using each_head = shape<dim<axis::head>>;
    const config_file& settings = net.config.settings;
    const index_t width = net.config.sizes.hidden_size;
    const index_t heads = settings.size("linear_num_value_heads", 32);
    const index_t key_heads = settings.size("linear_num_key_heads", 16);
    if (heads % key_heads != 0) settings.refuse("linear_num_key_heads", "must divide linear_num_value_heads");
    const index_t key_size = settings.size("linear_key_head_dim", 128);
    const index_t value_size = settings.size("linear_value_head_dim", 128);
    const index_t keys = key_heads * key_size;
    const index_t mixed = 2 * keys + heads * value_size;

    const auto in = from.up_projection(width, {{"in_proj_qkv", mixed}, {"in_proj_z", heads * value_size}});
    const auto controls = from.template linear<dim<axis::embed>, dim<axis::head>>(
        width, {{"in_proj_b", heads}, {"in_proj_a", heads}}, {.exact = true});
    const auto convolve = from.convolution(net.layout(), "conv1d", mixed, settings.size("linear_conv_kernel_dim", 4));
    const gated_delta_rule<Device> recur(net.layout(), heads, key_size, value_size);
    const auto fading = -exp(from.template values<each_head>("A_log", {heads}));
    const auto step_bias = from.template values<each_head>("dt_bias", {heads});
    const auto norm = from.template rms_norm<dim<axis::head_dim>>("norm", value_size, net.config.epsilon);
    const auto out = from.down_projection(heads * value_size, {"out_proj", width});

    // Keys get a length of 1, and queries that over the root of their size.
    const auto size = static_cast<float>(key_size);
    const auto to_length = [&](float length) {
      using weight = typename head_norm<Device>::parameter;
      return head_norm<Device>::rms(full<weight>({key_size}, length / std::sqrt(size)), 1e-6F / size);
    };
    return [=, query_norm = to_length(1 / std::sqrt(size)), key_norm = to_length(1), function = net.config.function](
               const token_features<Device>& x, const forward_pass<Device>& pass) {
      const auto all = in(x);
      const auto both = controls(x);
      const auto inputs = activate(function, convolve(slice<axis::hidden>(all, {0, mixed}), pass.cache, pass.batch));
      const auto y = recur({.queries = query_norm(split_heads(slice<axis::hidden>(inputs, {0, keys}), key_size)),
                            .keys = key_norm(split_heads(slice<axis::hidden>(inputs, {keys, 2 * keys}), key_size)),
                            .values = split_heads(slice<axis::hidden>(inputs, {2 * keys}), value_size),
                            .decays = exp(fading * softplus(slice<axis::head>(both, {heads}) + step_bias)),
                            .rates = sigmoid(slice<axis::head>(both, {0, heads}))},
                           pass.cache, pass.batch);
      return out(merge_heads(norm(y)) * activate(activation::silu, slice<axis::hidden>(all, {mixed})));
    };
  }

  /// Every token also takes one shared expert, as far as a gate says.
  template <class Device>
  static token_layer<Device> read_experts(const decoder_reader<Device>& net, const weight_reader<Device>& from) {
    const config_file& settings = net.config.settings;
    const auto experts =
        net.experts(from, "gate", settings.size("num_experts", 256), {settings.size("num_experts_per_tok", 8)});
    const auto shared =
        net.mlp(from.at("shared_expert"), {.size = settings.size("shared_expert_intermediate_size", 512)});
    const auto gate = from.template linear<dim<axis::embed>, dim<>>(net.config.sizes.hidden_size,
                                                                    {{"shared_expert_gate", 1}}, {.exact = true});
    return [=](const token_features<Device>& x) { return experts(x) + shared(x) * sigmoid(gate(x)); };
  }
};

}  // namespace gradus::families
