#pragma once

// The configs of decoders look like Llama's, but each family has its own defaults.

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <gradus/models/loading/rope_config.hpp>
#include <gradus/models/loading/settings.hpp>

namespace gradus {

/// What a family takes for a key that its config leaves out. A size with no default must be there.
struct decoder_defaults {
  std::optional<index_t> vocab_size{};                      ///< For `vocab_size`.
  std::optional<index_t> heads{};                           ///< For `num_attention_heads`.
  std::optional<index_t> kv_heads{};                        ///< By default, one to each head.
  std::optional<index_t> head_size{};                       ///< By default, the hidden size over the heads.
  bool tied = false;                                        ///< For `tie_word_embeddings`.
  float epsilon = 1e-6F;                                    ///< Of the norms.
  std::string_view epsilon_key = "rms_norm_eps";            ///< The key that gives it.
  std::string_view activation = "silu";                     ///< In transformers' words.
  std::string_view activation_key = "hidden_act";           ///< The key that gives it.
  std::string_view intermediate_key = "intermediate_size";  ///< The key of the inner size.
  rope_defaults rope{};                                     ///< For rotary positions.
  bool reads_per_layer_config = false;                      ///< Otherwise that key is refused.
};

/// What `read_decoder_config` finds in a config.
struct decoder_config {
  config_file settings;                    ///< The text model's own keys, even if they lie under `text_config`.
  model_config sizes;                      ///< The model's sizes.
  rope_config rope;                        ///< Its rotary positions.
  activation function = activation::silu;  ///< The activation of its feed-forward layers.
  float epsilon = 0;                       ///< Of its norms.

  /// For each layer, whether `layer_types` gives it `type` rather than full attention. Without that key, `otherwise`
  /// says so.
  [[nodiscard]] std::vector<bool> layers_of_type(std::string_view type,
                                                 const std::function<bool(index_t)>& otherwise) const;

  /// `sliding_window`, or 0 for none.
  [[nodiscard]] index_t window(index_t fallback = 0) const;
};

/// Reads the keys that decoders share.
/// \throws bad_format if one is missing, or has a wrong value.
/// \throws unsupported if one asks for what the family lacks.
decoder_config read_decoder_config(const config_file& file, const decoder_defaults& defaults = {});

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/decoder_config.ipp>
#endif
