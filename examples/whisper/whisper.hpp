#pragma once

// Whisper. Its encoder reads the prompt's payload, a spectrogram [frame, band], and its decoder reads the prompt.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/models.hpp>

namespace speech {

using namespace gradus;

template <class Device>
class whisper_network final : public model_network<Device> {
 public:
  whisper_network(const config_file& settings, const weight_reader<Device>& root)
      : model_network<Device>(sizes_from(settings)),
        encoder_heads_(settings.size("encoder_attention_heads")),
        first_(convolution(root.at("model.encoder.conv1"), settings.size("num_mel_bins"))),
        second_(convolution(root.at("model.encoder.conv2"), config.hidden_size)),
        tokens_(root.table("model.decoder.embed_tokens", config.vocab_size, config.hidden_size)),
        encoder_(read_stack(settings, root, "encoder", config.payload_positions)),
        decoder_(read_stack(settings, root, "decoder", *config.max_positions)) {
    const index_t width = config.hidden_size;
    for (index_t i = 0; i < config.layers; ++i) {
      const auto layer = root.at("model.decoder.layers.", i);
      const auto from = layer.at("encoder_attn");
      cross_.push_back({layer.layer_norm("encoder_attn_layer_norm", width, epsilon),
                        {from.up_projection(width, {{"q_proj", width}}, biased),
                         from.up_projection(width, {keys(), {"v_proj", width}}, biased),
                         from.down_projection(width, {"out_proj", width}, biased)}});
    }
  }

  [[nodiscard]] cache_layout encoder_layout() const override {
    return {1, encoder_heads_, config.hidden_size / encoder_heads_};
  }

  void encode(const forward_pass<Device>& pass) const override {
    features x = convolve(second_, convolve(first_, checked<features>(to<Device>(pass.payload)), 1), 2);
    x = x + encoder_.positions.lookup(pass.batch.positions());
    for (const block& each : encoder_.blocks) {
      x = x + each.attention(each.attention_norm(x), pass.cache, 0, pass.batch, {.causal = false});
      x = x + each.mlp(each.mlp_norm(x));
    }
    x = encoder_.norm(x);
    for (index_t i = 0; i < config.layers; ++i) cross_[i].attention.read(x, *pass.encoded, i, pass.batch);
  }

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    features x = tokens_.lookup(pass.ids) + decoder_.positions.lookup(pass.batch.positions());
    pass.keep_hidden_state(x);
    for (index_t i = 0; i < config.layers; ++i) {
      const block& each = decoder_.blocks[i];
      x = x + each.attention(each.attention_norm(x), pass.cache, i, pass.batch);
      x = x + cross_[i].attention(cross_[i].norm(x), *pass.encoded, i, pass.batch);
      x = x + each.mlp(each.mlp_norm(x));
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override {
    return decoder_.norm(x);
  }

  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    return tokens_(x);
  }

 private:
  using model_network<Device>::config;
  using embed = dim<axis::embed>;
  using features = token_features<Device>;
  using filter = linear<embed, embed, Device>;
  static constexpr float epsilon = 1e-5F;
  static constexpr linear_style biased{.biased = true};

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
    token_table<Device> positions;
    embed_norm<Device> norm;
    std::vector<block> blocks{};
  };

  static model_config sizes_from(const config_file& settings) {
    const index_t width = settings.size("d_model");
    return {.model_type = "whisper",
            .vocab_size = settings.size("vocab_size"),
            .hidden_size = width,
            .intermediate_size = settings.size("decoder_ffn_dim"),
            .layers = settings.size("decoder_layers"),
            .heads = settings.size("decoder_attention_heads"),
            .kv_heads = settings.size("decoder_attention_heads"),
            .head_size = read_head_size(settings, width, "decoder_attention_heads"),
            .max_positions = settings.size("max_target_positions"),
            .tie_word_embeddings = true,
            .payload_positions = settings.size("max_source_positions")};
  }

  /// A convolution of width 3 is a linear layer over each frame with its two neighbours.
  [[nodiscard]] filter convolution(const weight_reader<Device>& from, index_t inputs) const {
    const index_t width = config.hidden_size;
    const auto weights = from.template values<shape<embed, dim<>, dim<>>>("weight", {width, inputs, 3});
    return filter(to<cpu>(reshape<shape<embed, embed>>(transpose<nth<1>, nth<2>>(weights), {width, 3 * inputs})),
                  from.template values<shape<embed>>("bias", {width}));
  }

  static features convolve(const filter& layer, const features& x, index_t stride) {
    const auto padded = pad<axis::token>(x, {1, 1}, 0);
    const auto from = [&](index_t i) { return slice<axis::token>(padded, {i, i + x.sizes()[0], stride}); };
    return activate(activation::gelu, layer(cat<axis::embed>(cat<axis::embed>(from(0), from(1)), from(2))));
  }

  [[nodiscard]] linear_part keys() const { return {"k_proj", config.hidden_size, /*lacks_bias=*/true}; }

  [[nodiscard]] stack read_stack(const config_file& settings, const weight_reader<Device>& root,
                                 const std::string& side, index_t positions) const {
    const auto weights = root.at("model.", side);
    const index_t width = config.hidden_size;
    const index_t inner = settings.size(side + "_ffn_dim");
    stack result{weights.table("embed_positions", positions, width), weights.layer_norm("layer_norm", width, epsilon)};
    for (index_t i = 0; i < settings.size(side + "_layers"); ++i) {
      const auto layer = weights.at("layers.", i);
      const auto from = layer.at("self_attn");
      result.blocks.push_back(
          {layer.layer_norm("self_attn_layer_norm", width, epsilon),
           {from.up_projection(width, {{"q_proj", width}, keys(), {"v_proj", width}}, biased),
            from.down_projection(width, {"out_proj", width}, biased)},
           layer.layer_norm("final_layer_norm", width, epsilon),
           {layer.up_projection(width, {{"fc1", inner}}, biased), layer.down_projection(inner, {"fc2", width}, biased),
            read_activation(settings, "activation_function", "gelu")}});
    }
    return result;
  }

  index_t encoder_heads_;
  filter first_, second_;
  token_table<Device> tokens_;
  stack encoder_, decoder_;
  std::vector<cross_block> cross_;
};

struct whisper {
  static constexpr auto model_types = std::to_array<std::string_view>({"whisper"});

  template <class Device>
  static whisper_network<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    return {settings, weights};
  }
};

}  // namespace speech
