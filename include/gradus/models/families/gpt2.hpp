#pragma once

#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include <gradus/models/loading/settings.hpp>
#include <gradus/models/loading/weight_reader.hpp>

namespace gradus::families {

/// GPT-2.
struct gpt2 {
 private:
  template <class Device>
  class network;

 public:
  static constexpr auto model_types = std::to_array<std::string_view>({"gpt2"});

  template <class Device>
  static network<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    return {settings, weights};
  }
};

template <class Device>
class gpt2::network final : public model_network<Device> {
 public:
  network(const config_file& settings, const weight_reader<Device>& root)
      : network(settings, root, root.at_first({"transformer", ""}, "ln_f.weight")) {}

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = tokens_.lookup(pass.ids) + positions_.lookup(pass.batch.positions());
    pass.keep_hidden_state(x);
    for (index_t layer = 0; const block& each : blocks_) {
      x = x + each.attention(each.attention_norm(x), pass.cache, layer++, pass.batch, {.scale = each.scale});
      if (layer == config.layers) x = pass.only_wanted(x);
      x = x + each.mlp(each.mlp_norm(x));
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override {
    return final_norm_(x);
  }

  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    return head_(x);
  }

 private:
  using model_network<Device>::config;

  struct block {
    embed_norm<Device> attention_norm;
    self_attention<Device> attention;
    embed_norm<Device> mlp_norm;
    feed_forward<Device> mlp;
    float scale;
  };

  static model_config sizes_from(const config_file& settings) {
    if (settings.get("add_cross_attention", false)) settings.unsupported("add_cross_attention");
    require_plain_attention(settings, /*has_encoder=*/false);
    const index_t width = settings.size(settings.key_or_alias("n_embd", "hidden_size"));
    const std::string_view heads = settings.key_or_alias("n_head", "num_attention_heads");
    return {.model_type = "gpt2",
            .vocab_size = settings.size("vocab_size"),
            .hidden_size = width,
            .intermediate_size = settings.size("n_inner", 4 * width),
            .layers = settings.size(settings.key_or_alias("n_layer", "num_hidden_layers")),
            .heads = settings.size(heads),
            .kv_heads = settings.size(heads),
            .head_size = read_head_size(settings, width, heads),
            .max_positions = settings.size(settings.key_or_alias("n_positions", "max_position_embeddings"), 1024),
            .tie_word_embeddings = is_tied(settings)};
  }

  static bool is_tied(const config_file& settings) { return settings.get("tie_word_embeddings", true); }

  static std::string_view embedding_in(const config_file& settings, const weight_reader<Device>& root) {
    return is_tied(settings) ? root.first_of({"transformer.wte", "wte", "lm_head"})
                             : root.first_of({"transformer.wte", "wte"});
  }

  network(const config_file& settings, const weight_reader<Device>& root, const weight_reader<Device>& body)
      : model_network<Device>(sizes_from(settings)),
        epsilon_(settings.get("layer_norm_epsilon", 1e-5F)),
        tokens_(root.table(embedding_in(settings, root), config.vocab_size, config.hidden_size)),
        head_(root.table_beside("lm_head", is_tied(settings), tokens_, embedding_in(settings, root), config)),
        positions_(body.template linear<dim<axis::embed>, dim<axis::vocab>>(
            config.hidden_size, {{"wpe", *config.max_positions}}, {.exact = true})),
        final_norm_(body.layer_norm("ln_f", config.hidden_size, epsilon_)) {
    const index_t width = config.hidden_size;
    constexpr linear_style style{.biased = true, .transposed = true};
    for (index_t layer = 0; layer < config.layers; ++layer) {
      const weight_reader<Device> weights = body.at("h.", layer);
      float scale = settings.get("scale_attn_weights", true) ? 1 / std::sqrt(static_cast<float>(config.head_size)) : 1;
      if (settings.get("scale_attn_by_inverse_layer_idx", false)) scale /= static_cast<float>(layer + 1);
      blocks_.push_back({weights.layer_norm("ln_1", width, epsilon_),
                         {weights.up_projection(width, {{"attn.c_attn", 3 * width}}, style),
                          weights.down_projection(width, {"attn.c_proj", width}, style)},
                         weights.layer_norm("ln_2", width, epsilon_),
                         {weights.up_projection(width, {{"mlp.c_fc", config.intermediate_size}}, style),
                          weights.down_projection(config.intermediate_size, {"mlp.c_proj", width}, style),
                          read_activation(settings, "activation_function", "gelu_new")},
                         scale});
    }
  }

  float epsilon_;
  token_table<Device> tokens_;
  token_table<Device> head_;
  token_table<Device> positions_;
  embed_norm<Device> final_norm_;
  std::vector<block> blocks_;
};

}  // namespace gradus::families
