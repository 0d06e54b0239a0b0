#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/models/loading/settings.hpp>
#include <gradus/models/loading/weight_reader.hpp>
#include <gradus/tensor/indexing.hpp>

namespace gradus::families {

/// T5 and Flan-T5, which have an encoder.
struct t5 {
 private:
  template <class Device>
  class network;

 public:
  static constexpr auto model_types = std::to_array<std::string_view>({"t5"});

  template <class Device>
  static network<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    return {settings, weights};
  }
};

template <class Device>
class t5::network final : public model_network<Device> {
 public:
  network(const config_file& settings, const weight_reader<Device>& root)
      : network(settings, root, root.first_of({"shared", "encoder.embed_tokens", "decoder.embed_tokens", "lm_head"})) {}

  void encode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = encoder_tokens_.lookup(pass.ids);
    for (const block& each : encoder_.blocks) {
      x = x + each.attention(each.attention_norm(x), pass.cache, 0, pass.batch, encoder_.attention);
      x = x + each.mlp(each.mlp_norm(x));
    }
    x = encoder_.final_norm(x);
    for (index_t layer = 0; const cross_block& each : cross_)
      each.attention.read(x, *pass.encoded, layer++, pass.batch);
  }

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = decoder_tokens_.lookup(pass.ids);
    pass.keep_hidden_state(x);
    for (index_t layer = 0; layer < config.layers; ++layer) {
      const block& each = decoder_.blocks[layer];
      x = x + each.attention(each.attention_norm(x), pass.cache, layer, pass.batch, decoder_.attention);
      x = x + cross_[layer].attention(cross_[layer].norm(x), *pass.encoded, layer, pass.batch, 1.0F);
      x = x + each.mlp(each.mlp_norm(x));
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override {
    return decoder_.final_norm(x);
  }

  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    return head_(x * output_scale_);
  }

 private:
  using model_network<Device>::config;

  struct block {
    embed_norm<Device> attention_norm;
    self_attention<Device> attention;
    embed_norm<Device> mlp_norm;
    feed_forward<Device> mlp;
  };

  struct cross_block {
    embed_norm<Device> norm;
    cross_attention<Device> attention;
  };

  struct stack {
    embed_norm<Device> final_norm;
    attention_options<Device> attention;
    std::vector<block> blocks{};
  };

  /// The bucket for a key `distance` positions after its query: exact when near, and logarithmic further away.
  static index_t relative_bucket(index_t distance, bool bidirectional, index_t buckets, index_t max_distance) {
    if (bidirectional) buckets /= 2;
    const index_t side = bidirectional && distance > 0 ? buckets : 0;
    const index_t away = bidirectional ? std::abs(distance) : std::max<index_t>(-distance, 0);
    const index_t exact = buckets / 2;
    if (away < exact) return side + away;
    // In float and in this order, since some distances fall exactly on a bucket's edge.
    const float share = std::log(static_cast<float>(away) / static_cast<float>(exact)) /
                        static_cast<float>(std::log(static_cast<double>(max_distance) / static_cast<double>(exact)));
    return side + std::min(exact + static_cast<index_t>(share * static_cast<float>(buckets - exact)), buckets - 1);
  }

  static index_t encoder_layers(const config_file& settings) {
    return settings.size(settings.key_or_alias("num_layers", "num_hidden_layers"));
  }

  static model_config sizes_from(const config_file& settings) {
    require_plain_attention(settings, /*has_encoder=*/true);
    const index_t heads = settings.size(settings.key_or_alias("num_heads", "num_attention_heads"));
    return {.model_type = "t5",
            .vocab_size = settings.size("vocab_size"),
            .hidden_size = settings.size(settings.key_or_alias("d_model", "hidden_size")),
            .intermediate_size = settings.size("d_ff"),
            .layers = settings.size("num_decoder_layers", encoder_layers(settings)),
            .heads = heads,
            .kv_heads = heads,
            .head_size = settings.size(settings.key_or_alias("d_kv", "head_dim")),
            .is_encoder_decoder = true,
            .tie_word_embeddings = settings.get("tie_word_embeddings", true)};
  }

  network(const config_file& settings, const weight_reader<Device>& root, std::string_view embedding)
      : model_network<Device>(sizes_from(settings)),
        epsilon_(settings.get("layer_norm_epsilon", 1e-6F)),
        tokens_(root.table(embedding, config.vocab_size, config.hidden_size)),
        encoder_tokens_(root.table_beside("encoder.embed_tokens", true, tokens_, embedding, config)),
        decoder_tokens_(root.table_beside("decoder.embed_tokens", true, tokens_, embedding, config)),
        head_(root.table_beside("lm_head", true, tokens_, embedding, config)),
        encoder_(read_stack(settings, root.at("encoder"), encoder_layers(settings), false)),
        decoder_(read_stack(settings, root.at("decoder"), config.layers, true)) {
    // transformers 4 scaled the output exactly when the head was tied; version 5 has a key of its own for that.
    if (settings.get("scale_decoder_outputs", settings.get("tie_word_embeddings", true))) {
      output_scale_ = 1 / std::sqrt(static_cast<float>(config.hidden_size));
    }
    const index_t width = config.hidden_size;
    const index_t inner = config.heads * config.head_size;
    for (index_t layer = 0; layer < config.layers; ++layer) {
      const weight_reader<Device> weights = root.at("decoder.block.", layer, ".layer.1");
      cross_.push_back({weights.rms_norm("layer_norm", width, epsilon_),
                        {weights.up_projection(width, {{"EncDecAttention.q", inner}}),
                         weights.up_projection(width, {{"EncDecAttention.k", inner}, {"EncDecAttention.v", inner}}),
                         weights.down_projection(inner, {"EncDecAttention.o", width})}});
    }
  }

  [[nodiscard]] stack read_stack(const config_file& settings, const weight_reader<Device>& weights, index_t layers,
                                 bool causal) const {
    const index_t width = config.hidden_size;
    const index_t inner = config.heads * config.head_size;
    stack result{weights.rms_norm("final_layer_norm", width, epsilon_),
                 {.scale = 1.0F, .causal = causal, .relative_bias = read_bias(settings, weights, causal)}};
    for (index_t layer = 0; layer < layers; ++layer) {
      const weight_reader<Device> first = weights.at("block.", layer, ".layer.0");
      const weight_reader<Device> attention = first.at("SelfAttention");
      const weight_reader<Device> last = weights.at("block.", layer, ".layer.", causal ? 2 : 1);
      result.blocks.push_back({first.rms_norm("layer_norm", width, epsilon_),
                               {attention.up_projection(width, {{"q", inner}, {"k", inner}, {"v", inner}}),
                                attention.down_projection(inner, {"o", width})},
                               last.rms_norm("layer_norm", width, epsilon_),
                               read_mlp(settings, last.at("DenseReluDense"))});
    }
    return result;
  }

  [[nodiscard]] feed_forward<Device> read_mlp(const config_file& settings, const weight_reader<Device>& weights) const {
    const auto kind = settings.get<std::string>("feed_forward_proj", "relu");
    const bool named_gated = kind.starts_with("gated-");
    const std::string function = kind == "gated-gelu" ? "gelu_new" : kind.substr(named_gated ? 6 : 0);
    // transformers derives two keys from that one, and saves them. Once saved, they win.
    const bool gated = settings.get("is_gated_act", named_gated);
    const index_t inner = config.intermediate_size;
    return {gated ? weights.up_projection(config.hidden_size, {{"wi_0", inner}, {"wi_1", inner}})
                  : weights.up_projection(config.hidden_size, {{"wi", inner}}),
            weights.down_projection(inner, {"wo", config.hidden_size}),
            read_activation(settings, "dense_act_fn", function), gated};
  }

  /// The bias of every distance, which all layers of a stack share.
  [[nodiscard]] auto read_bias(const config_file& settings, const weight_reader<Device>& weights, bool causal) const {
    const index_t buckets = settings.size("relative_attention_num_buckets", 32);
    const index_t reach = settings.size("relative_attention_max_distance", 128);
    if (buckets < 4) settings.refuse("relative_attention_num_buckets", "must be at least 4");
    if (reach <= buckets / 2 || reach > 1 << 16) {
      settings.refuse("relative_attention_max_distance", "must be above half the buckets, and at most 65536");
    }
    const auto table = weights.template values<shape<dim<>, dim<axis::head>>>(
        "block.0.layer.0.SelfAttention.relative_attention_bias.weight", {buckets, config.heads});
    std::vector<index_t> of_distance;
    for (index_t distance = -reach; distance <= reach; ++distance)
      of_distance.push_back(relative_bucket(distance, !causal, buckets, reach));
    return index_select<nth<1>>(transpose<nth<0>, nth<1>>(table),
                                from_values<tensor<shape<dim<>>, index_t, Device>>({of_distance.size()}, of_distance));
  }

  float epsilon_;
  float output_scale_ = 1;
  token_table<Device> tokens_;
  token_table<Device> encoder_tokens_;
  token_table<Device> decoder_tokens_;
  token_table<Device> head_;
  stack encoder_;
  stack decoder_;
  std::vector<cross_block> cross_;
};

}  // namespace gradus::families
