#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/models/loading/settings.hpp>
#include <gradus/models/loading/weight_reader.hpp>

namespace gradus::families {

/// BART and Pegasus, which have an encoder.
struct bart {
 private:
  template <class Device>
  class network;

 public:
  static constexpr auto model_types = std::to_array<std::string_view>({"bart", "pegasus"});

  template <class Device>
  static network<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    return {settings, weights};
  }
};

/// BART normalises its embeddings and after each sublayer. Pegasus normalises before
/// each sublayer and at the end, and its positions are sinusoids.
template <class Device>
class bart::network final : public model_network<Device> {
 public:
  network(const config_file& settings, const weight_reader<Device>& root)
      : network(settings, root, root.at_first({"model", ""}, "encoder.layers.0.fc1.weight"),
                root.first_of({"model.shared", "shared", "lm_head", "model.decoder.embed_tokens",
                               "decoder.embed_tokens", "model.encoder.embed_tokens", "encoder.embed_tokens"})) {}

  [[nodiscard]] cache_layout encoder_layout() const override {
    return {1, encoder_.heads, config.hidden_size / encoder_.heads};
  }

  void encode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = embed(encoder_, pass);
    for (const block& each : encoder_.blocks) {
      x = residual(x, each.attention_norm,
                   [&](const auto& y) { return each.attention(y, pass.cache, 0, pass.batch, {.causal = false}); });
      x = residual(x, each.mlp_norm, each.mlp);
    }
    if (pegasus_) x = encoder_.norm(x);
    for (index_t layer = 0; const cross_block& each : cross_)
      each.attention.read(x, *pass.encoded, layer++, pass.batch);
  }

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = embed(decoder_, pass);
    pass.keep_hidden_state(x);
    for (index_t layer = 0; layer < config.layers; ++layer) {
      const block& each = decoder_.blocks[layer];
      const cross_block& cross = cross_[layer];
      x = residual(x, each.attention_norm,
                   [&](const auto& y) { return each.attention(y, pass.cache, layer, pass.batch); });
      x = residual(x, cross.norm, [&](const auto& y) { return cross.attention(y, *pass.encoded, layer, pass.batch); });
      x = residual(x, each.mlp_norm, each.mlp);
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override {
    return pegasus_ ? decoder_.norm(x) : x;
  }

  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    return head_(x) + logit_bias_;
  }

 private:
  using model_network<Device>::config;
  static constexpr float epsilon = 1e-5F;
  static constexpr index_t bart_position_offset = 2;
  static constexpr linear_style biased{.biased = true};

  struct block {
    self_attention<Device> attention;
    embed_norm<Device> attention_norm;
    feed_forward<Device> mlp;
    embed_norm<Device> mlp_norm;
  };

  struct cross_block {
    cross_attention<Device> attention;
    embed_norm<Device> norm;
  };

  struct stack {
    index_t heads;
    token_table<Device> tokens;
    token_table<Device> positions;
    embed_norm<Device> norm;
    std::vector<block> blocks{};
  };

  [[nodiscard]] token_features<Device> embed(const stack& layers, const forward_pass<Device>& pass) const {
    const auto positions = pass.batch.positions() + (pegasus_ ? 0 : bart_position_offset);
    const token_features<Device> x =
        layers.tokens.lookup(pass.ids) * embedding_scale_ + layers.positions.lookup(positions);
    return pegasus_ ? x : layers.norm(x);
  }

  [[nodiscard]] token_features<Device> residual(const token_features<Device>& x, const embed_norm<Device>& norm,
                                                const auto& sublayer) const {
    return pegasus_ ? x + sublayer(norm(x)) : norm(x + sublayer(x));
  }

  static model_config sizes_from(const config_file& settings) {
    require_plain_attention(settings, /*has_encoder=*/true);
    if (!settings.get("tie_word_embeddings", true)) settings.unsupported("tie_word_embeddings");
    const index_t width = settings.size(settings.key_or_alias("d_model", "hidden_size"));
    return {.model_type = settings.get<std::string>("model_type"),
            .vocab_size = settings.size("vocab_size"),
            .hidden_size = width,
            .intermediate_size = settings.size("decoder_ffn_dim"),
            .layers = settings.size("decoder_layers"),
            .heads = settings.size("decoder_attention_heads"),
            .kv_heads = settings.size("decoder_attention_heads"),
            .head_size = read_head_size(settings, width, "decoder_attention_heads"),
            .max_positions = settings.size("max_position_embeddings", 1024),
            .is_encoder_decoder = true,
            .tie_word_embeddings = true};
  }

  network(const config_file& settings, const weight_reader<Device>& root, const weight_reader<Device>& body,
          std::string_view embedding)
      : model_network<Device>(sizes_from(settings)),
        pegasus_(config.model_type == "pegasus"),
        embedding_scale_(settings.get("scale_embedding", false) ? std::sqrt(static_cast<float>(config.hidden_size))
                                                                : 1),
        tokens_(root.table(embedding, config.vocab_size, config.hidden_size)),
        head_(root.table_beside("lm_head", true, tokens_, embedding, config)),
        logit_bias_(root.has("final_logits_bias")
                        ? root.template values<logit_bias_shape>("final_logits_bias", {1, config.vocab_size})
                        : zeros<decltype(logit_bias_)>({1, config.vocab_size})),
        encoder_(read_stack(settings, body, "encoder", root, embedding)),
        decoder_(read_stack(settings, body, "decoder", root, embedding)) {
    const index_t width = config.hidden_size;
    for (index_t layer = 0; layer < config.layers; ++layer) {
      const weight_reader<Device> weights = body.at("decoder.layers.", layer);
      const weight_reader<Device> attention = weights.at("encoder_attn");
      cross_.push_back({{attention.up_projection(width, {{"q_proj", width}}, biased),
                         attention.up_projection(width, {{"k_proj", width}, {"v_proj", width}}, biased),
                         attention.down_projection(width, {"out_proj", width}, biased)},
                        weights.layer_norm("encoder_attn_layer_norm", width, epsilon)});
    }
  }

  [[nodiscard]] stack read_stack(const config_file& settings, const weight_reader<Device>& body,
                                 const std::string& side, const weight_reader<Device>& root,
                                 std::string_view embedding) const {
    const weight_reader<Device> layers = body.at(side);
    const index_t width = config.hidden_size;
    const index_t inner = settings.size(side + "_ffn_dim");
    const auto key = [&](const std::string& own, std::string_view encoder_alias) {
      return std::string(side == "encoder" ? settings.key_or_alias(own, encoder_alias) : own);
    };
    stack result{width / read_head_size(settings, width, key(side + "_attention_heads", "num_attention_heads")),
                 root.table_beside(layers.name_of("embed_tokens"), true, tokens_, embedding, config),
                 read_positions(settings, layers),
                 layers.layer_norm(pegasus_ ? "layer_norm" : "layernorm_embedding", width, epsilon)};
    for (index_t layer = 0; layer < settings.size(key(side + "_layers", "num_hidden_layers")); ++layer) {
      const weight_reader<Device> weights = layers.at("layers.", layer);
      const weight_reader<Device> attention = weights.at("self_attn");
      result.blocks.push_back(
          {{attention.up_projection(width, {{"q_proj", width}, {"k_proj", width}, {"v_proj", width}}, biased),
            attention.down_projection(width, {"out_proj", width}, biased)},
           weights.layer_norm("self_attn_layer_norm", width, epsilon),
           {weights.up_projection(width, {{"fc1", inner}}, biased),
            weights.down_projection(inner, {"fc2", width}, biased),
            read_activation(settings, "activation_function", "gelu")},
           weights.layer_norm("final_layer_norm", width, epsilon)});
    }
    return result;
  }

  [[nodiscard]] token_table<Device> read_positions(const config_file& settings,
                                                   const weight_reader<Device>& layers) const {
    const index_t count = *config.max_positions + (pegasus_ ? 0 : bart_position_offset);
    const index_t width = config.hidden_size;
    if (!pegasus_ || layers.has("embed_positions.weight"))
      return layers.template linear<dim<axis::embed>, dim<axis::vocab>>(width, {{"embed_positions", count}},
                                                                        {.exact = true});

    if (count > 1 << 16) settings.refuse("max_position_embeddings", "must be at most 65536");
    std::vector<float> table;
    const index_t sines = (width + 1) / 2;
    for (index_t position = 0; position < count; ++position) {
      for (index_t i = 0; i < width; ++i) {
        const double angle = static_cast<double>(position) /
                             std::pow(10000.0, 2 * static_cast<double>(i % sines) / static_cast<double>(width));
        table.push_back(static_cast<float>(i < sines ? std::sin(angle) : std::cos(angle)));
      }
    }
    return token_table<Device>(
        from_values<tensor<shape<dim<axis::vocab>, dim<axis::embed>>, float, cpu>>({count, width}, table));
  }

  using logit_bias_shape = shape<dim<unnamed, 1>, dim<axis::vocab>>;

  bool pegasus_;
  float embedding_scale_;
  token_table<Device> tokens_;
  token_table<Device> head_;
  tensor<logit_bias_shape, float, Device> logit_bias_;
  stack encoder_;
  stack decoder_;
  std::vector<cross_block> cross_;
};

}  // namespace gradus::families
