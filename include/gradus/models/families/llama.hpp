#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/models/loading/llama_config.hpp>
#include <gradus/models/loading/weight_reader.hpp>
#include <gradus/nn/rope.hpp>

namespace gradus::detail::families {

/// Llama, and the families that differ from it in a detail: Mistral has a window, Qwen2 biases its queries, keys and
/// values, and Qwen3 normalises its queries and keys.
template <class Device>
class llama_network final : public architecture<Device> {
 public:
  static constexpr auto model_types =
      std::to_array<std::string_view>({"llama", "mistral", "ministral", "qwen2", "qwen3"});

  llama_network(const config_file& settings, const weight_reader<Device>& root)
      : llama_network(read_llama_config(settings), root, root.at_optional("model", "norm.weight")) {}

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    for (index_t row = 0; unused_window_ && row < pass.cache.rows(); ++row) {
      if (pass.cache.length(row) > *unused_window_) fail_past_unused_window(*unused_window_);
    }
    const rotation<Device> turn(pass.batch.positions(), frequencies_, magnitude_);
    token_features<Device> x = tokens_.lookup(pass.ids);
    pass.keep_hidden_state(x);
    for (index_t layer = 0; const block& each : blocks_) {
      auto heads = each.attention.project(each.attention_norm(x), pass.cache.layout());
      heads.queries = turn(each.query_norm ? (*each.query_norm)(heads.queries) : heads.queries);
      heads.keys = turn(each.key_norm ? (*each.key_norm)(heads.keys) : heads.keys);
      x = x + each.attention(heads, pass.cache, layer++, pass.batch, {.window = each.window});
      if (layer == config.layers) x = pass.only_wanted(x);
      x = x + each.mlp(each.mlp_norm(x));
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override {
    return final_norm_(x);
  }

  [[nodiscard]] token_features<Device, vocab_dim> unembed(const token_features<Device>& x) const override {
    return head_(x);
  }

 private:
  using architecture<Device>::config;
  using head_norm = std::optional<normalization<dim<axis::head_dim>, Device>>;

  struct block {
    embed_norm<Device> attention_norm;
    self_attention<Device> attention;
    head_norm query_norm, key_norm;
    index_t window;
    embed_norm<Device> mlp_norm;
    feed_forward<Device> mlp;
  };

  static std::string_view embedding_in(const llama_config& settings, const weight_reader<Device>& root) {
    return settings.sizes.tie_word_embeddings ? root.first_of({"model.embed_tokens", "embed_tokens", "lm_head"})
                                              : root.first_of({"model.embed_tokens", "embed_tokens"});
  }

  llama_network(const llama_config& settings, const weight_reader<Device>& root, const weight_reader<Device>& body)
      : architecture<Device>(settings.sizes),
        tokens_(root.table(embedding_in(settings, root), config)),
        head_(root.table_beside("lm_head", settings.sizes.tie_word_embeddings, tokens_, embedding_in(settings, root),
                                config)),
        final_norm_(body.rms_norm("norm", config.hidden_size, settings.epsilon)),
        frequencies_(
            from_values<decltype(frequencies_)>({settings.rope.frequencies.size()}, settings.rope.frequencies)),
        magnitude_(static_cast<float>(settings.rope.magnitude)),
        unused_window_(settings.unused_window) {
    for (index_t layer = 0; layer < config.layers; ++layer)
      blocks_.push_back(read_block(settings, body.at("layers.", layer), layer));
  }

  [[nodiscard]] block read_block(const llama_config& settings, const weight_reader<Device>& weights,
                                 index_t layer) const {
    const index_t width = config.hidden_size;
    const index_t inner = config.intermediate_size;
    const index_t queries = config.heads * config.head_size;
    const index_t keys = config.kv_heads * config.head_size;
    const linear_style mlp_style{.biased = settings.mlp_bias};
    const weight_reader<Device> attention = weights.at("self_attn");
    const auto norm_of_heads = [&](std::string_view name) -> head_norm {
      if (!settings.head_norms) return std::nullopt;
      return attention.template rms_norm<dim<axis::head_dim>>(name, config.head_size, settings.epsilon);
    };
    return {weights.rms_norm("input_layernorm", width, settings.epsilon),
            {attention.up_projection(width, {{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}},
                                     {.biased = settings.input_bias}),
             attention.down_projection(queries, {"o_proj", width}, {.biased = settings.output_bias})},
            norm_of_heads("q_norm"),
            norm_of_heads("k_norm"),
            settings.window_of(layer),
            weights.rms_norm("post_attention_layernorm", width, settings.epsilon),
            {weights.up_projection(width, {{"mlp.gate_proj", inner}, {"mlp.up_proj", inner}}, mlp_style),
             weights.down_projection(inner, {"mlp.down_proj", width}, mlp_style), settings.function, true}};
  }

  token_table<Device> tokens_;
  token_table<Device> head_;
  embed_norm<Device> final_norm_;
  typename rotation<Device>::frequency_tensor frequencies_;
  float magnitude_;
  std::optional<index_t> unused_window_;
  std::vector<block> blocks_;
};

}  // namespace gradus::detail::families

namespace gradus::detail {

GRADUS_COMPILED_FUNCTION(load_network, families::llama_network)

}  // namespace gradus::detail
