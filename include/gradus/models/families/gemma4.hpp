#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/models/decoder/reader.hpp>

namespace gradus::families {

/// Gemma 4. Beyond Gemma 3, its full layers have heads of their own size, its last layers may read the keys and values
/// of earlier ones, each layer may have an input of its own, and experts may run beside the feed-forward.
struct gemma4 {
 private:
  template <class Device>
  class network;

  /// Whether this is Gemma 4's variant without encoders for other media, which has defaults of its own.
  static bool is_unified(const config_file& settings) {
    return settings.get<std::string>("model_type", "").starts_with("gemma4_unified");
  }

 public:
  static constexpr auto model_types =
      std::to_array<std::string_view>({"gemma4", "gemma4_text", "gemma4_unified", "gemma4_unified_text"});

  template <class Device>
  static network<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    const decoder_defaults defaults{.vocab_size = 262144,
                                    .heads = 8,
                                    .kv_heads = 4,
                                    .head_size = 256,
                                    .tied = true,
                                    .activation = "gelu_pytorch_tanh",
                                    .activation_key = "hidden_activation",
                                    .rope = {.max_positions = is_unified(file) ? 262144 : 131072,
                                             .layer_type = "full_attention",
                                             .needs_settings = true},
                                    .reads_per_layer_config = true};
    return network<Device>({read_decoder_config(file, defaults), weights});
  }
};

template <class Device>
class gemma4::network final : public decoder<Device> {
 public:
  explicit network(decoder_reader<Device> net) : network(net, read_blocks(net)) {}

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    features x = this->embed(pass);
    inner_features inputs = layer_inputs_ ? (*layer_inputs_)(x, pass.ids) : inner_features();
    const auto run = [&](const forward_pass<Device>& over, index_t begin, index_t end) {
      for (index_t i = begin; i < end; ++i) {
        const block& each = blocks_[i];
        x = each.main(x, over);
        if (each.own_input) x = x + (*each.own_input)(x, inputs, i);
        x = x * each.scale;
        over.keep_hidden_state(x);
      }
    };
    run(pass, 0, first_shared_);
    if (first_shared_ == std::ssize(blocks_)) return x;
    x = pass.only_wanted(x);
    inputs = layer_inputs_ ? pass.only_wanted(inputs) : inputs;
    run(pass.of_wanted(), first_shared_, std::ssize(blocks_));
    return x;
  }

 private:
  using embed_dim = dim<axis::embed>;
  using hidden_dim = dim<axis::hidden>;
  using features = token_features<Device>;
  using inner_features = token_features<Device, hidden_dim>;
  using weights = weight_reader<Device>;

  /// Gives each token `size` features for each layer, from a second table and from its embedding.
  struct layer_inputs {
    index_t size;
    linear<hidden_dim, dim<axis::vocab>, Device> table;
    linear<embed_dim, hidden_dim, Device> projection;
    head_norm<Device> norm;

    inner_features operator()(const features& x, const token_indices<Device>& ids) const {
      const inner_features projected = projection(x) * (1 / std::sqrt(static_cast<float>(x.sizes()[1])));
      return (merge_heads(norm(split_heads(projected, size))) +
              table.lookup(ids) * std::sqrt(static_cast<float>(size))) *
             std::sqrt(0.5F);
    }
  };

  struct input_gate {
    feed_forward<Device> layers;
    embed_norm<Device> norm;

    features operator()(const features& x, const inner_features& inputs, index_t layer) const {
      const inner_features gate = activate(layers.function, layers.up(x));
      const index_t size = gate.sizes()[1];
      return norm(layers.down(gate * slice<axis::hidden>(inputs, {layer * size, (layer + 1) * size})));
    }
  };

  struct block {
    residual_block<Device> main;
    std::optional<input_gate> own_input;
    tensor<shape<dim<>>, float, Device> scale;
  };

  /// The last layer of a type that has keys and values of its own.
  struct kept_heads {
    index_t slot;
    attention_layout sizes;
    rotary_embedding<Device> rope;
  };

  network(decoder_reader<Device>& net, std::vector<block> blocks)
      : decoder<Device>(net.finish({.embedding = std::sqrt(static_cast<float>(net.config.sizes.hidden_size)),
                                    .soft_cap = net.config.settings.get("final_logit_softcapping", 0.0F)})),
        blocks_(std::move(blocks)),
        first_shared_(first_shared_layer(net.config)) {
    const index_t size = input_size(net.config);
    if (size == 0) return;
    const index_t all = size * net.layers();
    layer_inputs_ =
        layer_inputs{size,
                     net.body.template table<hidden_dim>(
                         "embed_tokens_per_layer", net.config.settings.size("vocab_size_per_layer_input", 262144), all),
                     net.body.up_projection(net.config.sizes.hidden_size, {{"per_layer_model_projection", all}}),
                     net.norm_of_heads(net.body, "per_layer_projection_norm", size)};
  }

  static index_t input_size(const decoder_config& config) {
    if (config.sizes.model_type.starts_with("gemma4_unified") || config.settings.is_null("hidden_size_per_layer_input"))
      return 0;
    return config.settings.get<index_t>("hidden_size_per_layer_input", 256);
  }

  static index_t first_shared_layer(const decoder_config& config) {
    return config.sizes.layers -
           std::clamp<index_t>(config.settings.get<index_t>("num_kv_shared_layers", 0), 0, config.sizes.layers);
  }

  static attention_layout sizes_of(const decoder_config& config, index_t layer, bool slides) {
    const config_file& settings = config.settings;
    attention_layout sizes{config.sizes.kv_heads, config.sizes.head_size,
                           slides ? config.window(is_unified(settings) ? 1024 : 512) : 0};
    if (settings.has("per_layer_config")) {
      const config_file all = settings.section("per_layer_config");
      for (const config_file::entry& each : all.entries()) {
        if (std::strtol(each.key.c_str(), nullptr, 10) != layer) continue;
        const config_file own = all.section(each.key);
        for (const config_file::entry& changed : own.entries()) {
          if (changed.key != "head_dim" && changed.key != "num_key_value_heads") own.unsupported(changed.key);
        }
        sizes = {own.size("num_key_value_heads", sizes.kv_heads), own.size("head_dim", sizes.head_size), sizes.window};
      }
    } else if (!slides) {
      sizes.head_size = settings.size("global_head_dim", 512);
      if (settings.get("attention_k_eq_v", false))
        sizes.kv_heads = settings.size("num_global_key_value_heads", sizes.kv_heads);
    }
    return sizes;
  }

  static std::vector<block> read_blocks(decoder_reader<Device>& net) {
    const decoder_config& config = net.config;
    const config_file& settings = config.settings;
    if (settings.get<std::string>("use_bidirectional_attention", "") == "all")
      settings.unsupported("use_bidirectional_attention");
    auto slides = config.layers_of_type("sliding_attention", [](index_t i) { return (i + 1) % 6 != 0; });
    slides.back() = false;
    std::array<std::optional<kept_heads>, 2> last_of_type;
    std::vector<block> blocks;
    for (index_t i = 0; i < net.layers(); ++i) {
      const weights layer = net.layer(i);
      const bool is_shared = i >= first_shared_layer(config);
      std::optional<kept_heads>& heads = last_of_type[slides[i] ? 1 : 0];
      if (!is_shared) {
        const attention_layout sizes = sizes_of(config, i, slides[i]);
        const rope_defaults rope{.layer_type = slides[i] ? "sliding_attention" : "full_attention",
                                 .needs_settings = true};
        heads = kept_heads{net.layout().add_attention(sizes), sizes,
                           heads && heads->sizes == sizes
                               ? heads->rope
                               : rotary_embedding<Device>(read_rope_config(settings, sizes.head_size, rope))};
      }
      if (!heads) settings.refuse("num_kv_shared_layers", "must leave a layer of each type with keys of its own");
      const bool has_values = slides[i] || !settings.get("attention_k_eq_v", false);
      const index_t widening = is_shared && settings.get("use_double_wide_mlp", false) ? 2 : 1;
      blocks.push_back({{.before_attention = net.norm(layer, "input_layernorm"),
                         .attention = is_shared ? read_shared_attention(net, layer.at("self_attn"), *heads)
                                                : read_attention(net, layer.at("self_attn"), *heads, has_values),
                         .after_attention = net.norm(layer, "post_attention_layernorm"),
                         .mlp = read_mlp(net, layer, widening * config.sizes.intermediate_size),
                         .after_mlp = net.norm(layer, "post_feedforward_layernorm")},
                        read_input_gate(net, layer),
                        layer.template values<shape<dim<>>>("layer_scalar", {1})});
    }
    return blocks;
  }

  template <class Features>
  static normalization<Features, Device> plain_norm(index_t size, float epsilon) {
    return normalization<Features, Device>::rms(ones<tensor<shape<Features>, float, Device>>({size}), epsilon);
  }

  /// Without a projection of their own, the values are the keys before their norm.
  static sequence_layer<Device> read_attention(const decoder_reader<Device>& net, const weights& from,
                                               const kept_heads& kept, bool has_values) {
    const index_t width = net.config.sizes.hidden_size;
    const index_t size = kept.sizes.head_size;
    const index_t queries = net.config.sizes.heads * size;
    const index_t keys = kept.sizes.kv_heads * size;
    const linear_style style{.biased = net.config.settings.get("attention_bias", false)};
    const decoder_attention<Device> attention{
        {from.up_projection(width, {{"q_proj", queries}, {"k_proj", keys}, {has_values ? "v_proj" : "k_proj", keys}},
                            style),
         from.down_projection(queries, {"o_proj", width}, style)},
        kept.slot,
        net.norm_of_heads(from, "q_norm", size),
        net.norm_of_heads(from, "k_norm", size),
        kept.rope,
        {.scale = 1}};
    return [attention, value_norm = plain_norm<dim<axis::head_dim>>(size, net.config.epsilon)](
               const features& x, const forward_pass<Device>& pass) {
      auto heads = attention.project(x, pass);
      heads.values = value_norm(heads.values);
      return attention.output(attention.attend(heads, pass));
    };
  }

  static sequence_layer<Device> read_shared_attention(const decoder_reader<Device>& net, const weights& from,
                                                      const kept_heads& kept) {
    const index_t width = net.config.sizes.hidden_size;
    const index_t queries = net.config.sizes.heads * kept.sizes.head_size;
    const linear_style style{.biased = net.config.settings.get("attention_bias", false)};
    const auto in = from.up_projection(width, {{"q_proj", queries}}, style);
    const auto norm = net.norm_of_heads(from, "q_norm", kept.sizes.head_size);
    const auto out = from.down_projection(queries, {"o_proj", width}, style);
    return [=](const features& x, const forward_pass<Device>& pass) {
      const auto asked = kept.rope(norm(split_heads(in(x), kept.sizes.head_size)), pass);
      return out(merge_heads(attend(pass.cache, kept.slot, pass.batch, asked, {.scale = 1})));
    };
  }

  static token_layer<Device> read_mlp(const decoder_reader<Device>& net, const weights& layer, index_t size) {
    const config_file& settings = net.config.settings;
    auto dense = [norm = net.norm(layer, "pre_feedforward_layernorm"),
                  mlp = net.mlp(layer.at("mlp"), {.size = size})](const features& x) { return mlp(norm(x)); };
    if (!settings.get("enable_moe_block", false)) return dense;

    const index_t width = net.config.sizes.hidden_size;
    const index_t count = settings.size("num_experts");
    const auto experts = net.experts(layer, "router.proj", count, {settings.size("top_k_experts")},
                                     {.size = settings.size("moe_intermediate_size")});
    const auto router_norm = embed_norm<Device>::rms(
        layer.template values<shape<embed_dim>>("router.scale", {width}) / std::sqrt(static_cast<float>(width)),
        net.config.epsilon);
    const auto factors = layer.template values<shape<dim<axis::expert>>>("router.per_expert_scale", {count});
    const auto after_dense = net.norm(layer, "post_feedforward_layernorm_1");
    const auto before = net.norm(layer, "pre_feedforward_layernorm_2");
    const auto after = net.norm(layer, "post_feedforward_layernorm_2");
    return [=](const features& x) {
      routing<Device> chosen(experts.router(router_norm(x)), experts.options);
      chosen.scale(factors);
      return after_dense(dense(x)) + after(experts(before(x), chosen));
    };
  }

  static std::optional<input_gate> read_input_gate(const decoder_reader<Device>& net, const weights& layer) {
    const index_t width = net.config.sizes.hidden_size;
    const index_t size = input_size(net.config);
    if (size == 0) return std::nullopt;
    return input_gate{{layer.up_projection(width, {{"per_layer_input_gate", size}}),
                       layer.down_projection(size, {"per_layer_projection", width}), net.config.function},
                      net.norm(layer, "post_per_layer_input_norm")};
  }

  std::vector<block> blocks_;
  index_t first_shared_;
  std::optional<layer_inputs> layer_inputs_;
};

}  // namespace gradus::families
