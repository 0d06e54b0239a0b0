#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gradus/models/loading/rope_config.hpp>
#include <gradus/models/loading/weight_reader.hpp>
#include <gradus/nn/rope.hpp>

namespace gradus::detail::families {

/// Llama, and the families that differ from it in a detail: Mistral has a window, Qwen2 biases its queries, keys and
/// values, and Qwen3 normalises its queries and keys.
template <class Device>
class llama_network final : public architecture<Device> {
 public:
  static bool reads(std::string_view model_type) {
    return model_type == "llama" || model_type == "mistral" || model_type == "qwen2" || model_type == "qwen3";
  }

  llama_network(const config_file& settings, const weight_reader<Device>& root)
      : llama_network(settings, root, root.at_optional("model", "embed_tokens.weight")) {}

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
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

  static model_config sizes_from(const config_file& settings) {
    const auto type = settings.get<std::string>("model_type");
    const index_t width = settings.size("hidden_size");
    const index_t heads = settings.size("num_attention_heads");
    const index_t kv_heads = settings.size("num_key_value_heads", heads);
    if (heads % kv_heads != 0) settings.refuse("num_key_value_heads", "must divide num_attention_heads");
    const index_t head_size = settings.size("head_dim", type == "qwen3" ? 128 : width / heads);
    if (head_size > 1 << 16) settings.refuse("head_dim", "must be at most 65536");
    return {.model_type = type,
            .vocab_size = settings.size("vocab_size"),
            .hidden_size = width,
            .intermediate_size = settings.size("intermediate_size"),
            .layers = settings.size("num_hidden_layers"),
            .heads = heads,
            .kv_heads = kv_heads,
            .head_size = head_size,
            .max_positions = read_rope(settings, head_size).max_positions,
            .tie_word_embeddings = settings.get("tie_word_embeddings", false)};
  }

  [[nodiscard]] index_t window_of(const config_file& settings, index_t layer) const {
    if (config.model_type == "llama") return 0;
    const index_t window = settings.is_null("sliding_window") ? 0 : settings.size("sliding_window", 4096);
    if (config.model_type == "mistral") return window;
    if (!settings.get("use_sliding_window", false)) return 0;
    if (!settings.has("layer_types")) return layer >= settings.get<index_t>("max_window_layers", 28) ? window : 0;
    const std::vector<std::string> types = settings.strings("layer_types");
    if (std::ssize(types) != config.layers) settings.refuse("layer_types", "must list every layer");
    if (types[layer] != "sliding_attention" && types[layer] != "full_attention") settings.unsupported("layer_types");
    return types[layer] == "sliding_attention" ? window : 0;
  }

  llama_network(const config_file& settings, const weight_reader<Device>& root, const weight_reader<Device>& body)
      : architecture<Device>(sizes_from(settings)),
        epsilon_(settings.get("rms_norm_eps", 1e-6F)),
        tokens_(body.table("embed_tokens", config)),
        head_(root.head("lm_head", config.tie_word_embeddings, tokens_, body, "embed_tokens", config)),
        final_norm_(body.rms_norm("norm", config.hidden_size, epsilon_)) {
    const rope_config rope = read_rope(settings, config.head_size);
    frequencies_ = from_values<decltype(frequencies_)>({rope.frequencies.size()}, rope.frequencies);
    magnitude_ = static_cast<float>(rope.magnitude);
    for (index_t layer = 0; layer < config.layers; ++layer)
      blocks_.push_back(read_block(settings, body.at("layers.", layer), layer));
  }

  [[nodiscard]] block read_block(const config_file& settings, const weight_reader<Device>& weights,
                                 index_t layer) const {
    const index_t width = config.hidden_size;
    const index_t inner = config.intermediate_size;
    const index_t queries = config.heads * config.head_size;
    const index_t keys = config.kv_heads * config.head_size;
    const bool qwen2 = config.model_type == "qwen2";
    const bool biased = !qwen2 && settings.get("attention_bias", false);
    const linear_style mlp_style{.biased = settings.get("mlp_bias", false)};
    const weight_reader<Device> attention = weights.at("self_attn");
    const auto norm_of_heads = [&](std::string_view name) -> head_norm {
      if (config.model_type != "qwen3") return std::nullopt;
      return attention.template rms_norm<dim<axis::head_dim>>(name, config.head_size, epsilon_);
    };
    return {weights.rms_norm("input_layernorm", width, epsilon_),
            {attention.up_projection(width, {{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}},
                                     {.biased = biased || qwen2}),
             attention.down_projection(queries, {"o_proj", width}, {.biased = biased})},
            norm_of_heads("q_norm"),
            norm_of_heads("k_norm"),
            window_of(settings, layer),
            weights.rms_norm("post_attention_layernorm", width, epsilon_),
            {weights.up_projection(width, {{"mlp.gate_proj", inner}, {"mlp.up_proj", inner}}, mlp_style),
             weights.down_projection(inner, {"mlp.down_proj", width}, mlp_style),
             activation_of(settings, "hidden_act", "silu"), true}};
  }

  float epsilon_;
  token_table<Device> tokens_;
  token_table<Device> head_;
  embed_norm<Device> final_norm_;
  typename rotation<Device>::frequency_tensor frequencies_;
  float magnitude_ = 1;
  std::vector<block> blocks_;
};

}  // namespace gradus::detail::families

namespace gradus::detail {

GRADUS_COMPILED_FUNCTION(load_network, families::llama_network)

}  // namespace gradus::detail
