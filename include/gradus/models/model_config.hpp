#pragma once

#include <optional>
#include <string>

#include <gradus/types/extents.hpp>

namespace gradus {

/// Rotary positions whose frequencies change once a row is longer than `length`.
struct length_scaling {
  index_t length = 0;

  /// If set, they change once and for all positions, so the row is read again. Otherwise each token has its own, by
  /// the length of its row or else of its prompt.
  bool rereads = false;
};

/// The sizes of a model, or of its decoder.
struct model_config {
  std::string model_type;  ///< As in config.json.
  index_t vocab_size = 0;
  index_t hidden_size = 0;
  index_t intermediate_size = 0;
  index_t layers = 0;
  index_t heads = 0;
  index_t kv_heads = 0;
  index_t head_size = 0;
  std::optional<index_t> max_positions{};
  bool is_encoder_decoder = false;  ///< Whether an encoder reads the prompt.
  bool tie_word_embeddings = false;
  std::optional<gradus::length_scaling> length_scaling{};

  /// If not 0, an encoder reads each prompt's payload and gives this many positions. The decoder reads the prompt.
  index_t payload_positions = 0;
};

}  // namespace gradus
