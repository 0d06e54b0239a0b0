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
  std::optional<index_t> vocab_size{};
  std::optional<index_t> heads{};
  std::optional<index_t> kv_heads{};   ///< By default, one to each head.
  std::optional<index_t> head_size{};  ///< By default, the hidden size over the heads.
  bool tied = false;
  float epsilon = 1e-6F;
  std::string_view epsilon_key = "rms_norm_eps";
  std::string_view activation = "silu";
  std::string_view activation_key = "hidden_act";
  std::string_view intermediate_key = "intermediate_size";
  rope_defaults rope{};
  bool reads_per_layer_config = false;  ///< Otherwise that key is refused.
};

struct decoder_config {
  config_file settings;  ///< The text model's own keys, even if they lie under `text_config`.
  model_config sizes;
  rope_config rope;
  activation function = activation::silu;
  float epsilon = 0;

  /// For each layer, whether `layer_types` gives it `type` rather than full attention. Without that key, `otherwise`
  /// says so.
  [[nodiscard]] std::vector<bool> layers_of_type(std::string_view type,
                                                 const std::function<bool(index_t)>& otherwise) const;

  /// `sliding_window`, or 0 for none.
  [[nodiscard]] index_t window(index_t fallback = 0) const;
};

decoder_config read_decoder_config(const config_file& file, const decoder_defaults& defaults = {});

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/decoder_config.ipp>
#endif
