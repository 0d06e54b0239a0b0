#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <gradus/models/decoder/attention.hpp>
#include <gradus/models/decoder/decoder.hpp>
#include <gradus/models/loading/decoder_config.hpp>
#include <gradus/models/loading/weight_reader.hpp>

namespace gradus {

/// Which norm a family has.
enum class norm_kind {
  rms,         ///< RMS norm.
  offset_rms,  ///< RMS norm that multiplies by 1 + weight.
  layer,       ///< Layer norm.
};

/// The norms of a decoder, and the names of its weights outside the blocks. The defaults are Llama's.
struct decoder_style {
  norm_kind norms = norm_kind::rms;             ///< Of every norm that the reader reads.
  std::string_view body = "model";              ///< The prefix of all weights but the head.
  std::string_view embedding = "embed_tokens";  ///< The table of tokens, within the body.
  std::string_view final_norm = "norm";         ///< The last norm, within the body.
  std::string_view head = "lm_head";            ///< The output layer.
};

/// How a checkpoint holds a layer of attention. The defaults are Llama's.
struct attention_style {
  index_t window = 0;                  ///< How many positions a sliding window sees. 0 means all.
  bool input_bias = false;             ///< Whether queries, keys and values have biases.
  bool output_bias = false;            ///< Whether the output has one.
  bool head_norms = false;             ///< Whether there are `q_norm` and `k_norm`.
  index_t queries_per_head = 1;        ///< 2 where `q_proj` gives each head a gate too.
  std::string_view fused{};            ///< One layer in place of `q_proj`, `k_proj` and `v_proj`.
  std::string_view output = "o_proj";  ///< The name of the output layer.
};

/// How a checkpoint holds a gated feed-forward. The defaults are Llama's.
struct mlp_style {
  index_t size = 0;                     ///< Of its inside. By default, the config's intermediate size.
  bool biased = false;                  ///< Whether its layers have biases.
  std::string_view gate = "gate_proj";  ///< The name of the gate's layer. Empty if `up` has both halves.
  std::string_view up = "up_proj";      ///< The name of the layer that the gate multiplies.
  std::string_view down = "down_proj";  ///< The name of the output layer.
};

/// Reads a `decoder` from a checkpoint, block by block. The members that read weights fail as those of `weight_reader`
/// do.
template <known_device Device = cpu>
class decoder_reader {
 public:
  using weights = weight_reader<Device>;  ///< A place among the checkpoint's weights.

  /// Reads the embedding, the final norm and the head, also from a checkpoint that wraps them for images or sound.
  decoder_reader(decoder_config settings, const weights& root, const decoder_style& style = {})
      : config(std::move(settings)),
        body(root.at_first({style.body, "", "model.language_model", "language_model.model", "language_model"},
                           std::string(style.final_norm) + ".weight")),
        rope(config.rope),
        norms_(style.norms),
        net_(read_ends(root, style)) {}

  /// How many blocks the config asks for.
  [[nodiscard]] index_t layers() const noexcept { return config.sizes.layers; }

  /// The weights of one block, under `layers.` and its index.
  [[nodiscard]] weights layer(index_t index) const { return body.at("layers.", index); }

  /// What the cache holds for each layer, for a layer of your own to add its slot to.
  [[nodiscard]] state_layout& layout() noexcept { return net_.layout; }

  /// Reads a norm of the style's kind, over `size` features.
  template <class Features = dim<axis::embed>>
  [[nodiscard]] normalization<Features, Device> norm(const weights& from, std::string_view name, index_t size) const {
    if (norms_ == norm_kind::layer) return from.template layer_norm<Features>(name, size, config.epsilon);
    return from.template rms_norm<Features>(name, size, config.epsilon, norms_ == norm_kind::offset_rms ? 1 : 0);
  }

  /// The same over the hidden size.
  [[nodiscard]] embed_norm<Device> norm(const weights& from, std::string_view name) const {
    return norm(from, name, config.sizes.hidden_size);
  }

  /// The same over the features of a head.
  [[nodiscard]] head_norm<Device> norm_of_heads(const weights& from, std::string_view name, index_t size) const {
    return norm<dim<axis::head_dim>>(from, name, size);
  }

  /// Reads a layer of attention. It is given a slot in `layout()`, and turns by `rope`.
  [[nodiscard]] decoder_attention<Device> attention(const weights& from, const attention_style& style = {});

  /// Reads a gated feed-forward.
  [[nodiscard]] feed_forward<Device> mlp(const weights& from, const mlp_style& style = {}) const;

  /// Reads experts under `experts`, stacked or each by itself, with the router `router`.
  [[nodiscard]] mixture_of_experts<Device> experts(const weights& from, std::string_view router, index_t count,
                                                   const routing_options& options, const mlp_style& style = {}) const;

  /// Reads the layer that scores the experts. It is never rounded, since a small error would change its choice.
  /// \throws bad_format if more experts are to be chosen than there are.
  [[nodiscard]] auto router(const weights& from, std::string_view name, index_t count, const routing_options& options,
                            bool biased = false) const {
    if (options.experts_per_token > count)
      config.settings.refuse("num_experts_per_tok", "must not be more than the experts");
    return from.template linear<dim<axis::embed>, dim<axis::expert>>(config.sizes.hidden_size, {{name, count}},
                                                                     {.biased = biased, .exact = true});
  }

  /// Adds the next block, with Llama's two norms from its layer.
  void add(sequence_layer<Device> attention, token_layer<Device> mlp, float branch_scale = 1);

  /// Adds the next block, with norms of your choice. It sets the block's `is_last`.
  void add(residual_block<Device> block) {
    block.is_last = std::ssize(net_.blocks) + 1 == layers();
    add_block(std::move(block));
  }

  /// Adds any function as the next block.
  void add_block(sequence_layer<Device> block) { net_.blocks.push_back(std::move(block)); }

  /// Gives the decoder. The reader is of no more use then.
  [[nodiscard]] decoder<Device> finish(const decoder_scales& scales = {}) {
    net_.scales = scales;
    return std::move(net_);
  }

  const decoder_config config;          ///< The settings that it was given.
  const weights body;                   ///< The weights under the style's `body`.
  const rotary_embedding<Device> rope;  ///< The rotary positions of the config.

 private:
  [[nodiscard]] decoder<Device> read_ends(const weights& root, const decoder_style& style) const;

  norm_kind norms_;
  decoder<Device> net_;
};

template <known_device Device>
decoder_attention<Device> decoder_reader<Device>::attention(const weights& from, const attention_style& style) {
  const model_config& sizes = config.sizes;
  const index_t width = sizes.hidden_size;
  const index_t queries = sizes.heads * sizes.head_size;
  const index_t asked = queries * style.queries_per_head;
  const index_t keys = sizes.kv_heads * sizes.head_size;
  const linear_style input{.biased = style.input_bias};
  decoder_attention<Device> layer{
      .layer = {style.fused.empty()
                    ? from.up_projection(width, {{"q_proj", asked}, {"k_proj", keys}, {"v_proj", keys}}, input)
                    : from.up_projection(width, {{style.fused, asked + 2 * keys}}, input),
                from.down_projection(queries, {style.output, width}, {.biased = style.output_bias})},
      .slot = layout().add_attention({sizes.kv_heads, sizes.head_size, style.window}),
      .rope = rope};
  if (style.head_norms) {
    layer.query_norm = norm_of_heads(from, "q_norm", sizes.head_size);
    layer.key_norm = norm_of_heads(from, "k_norm", sizes.head_size);
  }
  return layer;
}

template <known_device Device>
feed_forward<Device> decoder_reader<Device>::mlp(const weights& from, const mlp_style& style) const {
  const index_t width = config.sizes.hidden_size;
  const index_t size = style.size > 0 ? style.size : config.sizes.intermediate_size;
  const linear_style bias{.biased = style.biased};
  return {style.gate.empty() ? from.up_projection(width, {{style.up, 2 * size}}, bias)
                             : from.up_projection(width, {{style.gate, size}, {style.up, size}}, bias),
          from.down_projection(size, {style.down, width}, bias), config.function, true};
}

template <known_device Device>
mixture_of_experts<Device> decoder_reader<Device>::experts(const weights& from, std::string_view router_name,
                                                           index_t count, const routing_options& options,
                                                           const mlp_style& style) const {
  using embed = dim<axis::embed>;
  using hidden = dim<axis::hidden>;
  const index_t width = config.sizes.hidden_size;
  const index_t size = style.size > 0 ? style.size : config.sizes.intermediate_size;
  auto chooser = router(from, router_name, count, options);
  const bool has_own_stack = style.gate.empty() && from.has(style.up);
  if (has_own_stack || from.has("experts.gate_up_proj")) {
    const linear_part up{has_own_stack ? style.up : "experts.gate_up_proj", 2 * size};
    const linear_part down{has_own_stack ? style.down : "experts.down_proj", width};
    return {std::move(chooser), from.template stacked_experts<embed, hidden>(count, width, up),
            from.template stacked_experts<hidden, embed>(count, size, down), config.function, options};
  }
  const weights each = from.at("experts");
  return {std::move(chooser),
          each.template experts<embed, hidden>(count, width, {{style.gate, size}, {style.up, size}}),
          each.template experts<hidden, embed>(count, size, {{style.down, width}}), config.function, options};
}

template <known_device Device>
void decoder_reader<Device>::add(sequence_layer<Device> attention, token_layer<Device> mlp, float branch_scale) {
  const weights from = layer(std::ssize(net_.blocks));
  add({.before_attention = norm(from, "input_layernorm"),
       .attention = std::move(attention),
       .before_mlp = norm(from, "post_attention_layernorm"),
       .mlp = std::move(mlp),
       .branch_scale = branch_scale});
}

template <known_device Device>
decoder<Device> decoder_reader<Device>::read_ends(const weights& root, const decoder_style& style) const {
  const model_config& sizes = config.sizes;
  const std::string own = body.name_of(style.embedding);
  const std::string_view head = root.first_of({style.head, "lm_head", "language_model.lm_head"});
  const std::string_view embedding = sizes.tie_word_embeddings ? root.first_of({own, head}) : own;
  const token_table<Device> tokens = root.table(embedding, sizes.vocab_size, sizes.hidden_size);
  return {sizes, tokens, norm(body, style.final_norm),
          root.table_beside(head, sizes.tie_word_embeddings, tokens, embedding, sizes)};
}

GRADUS_COMPILED_CLASS(decoder_reader)

}  // namespace gradus
