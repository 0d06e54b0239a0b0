#pragma once

#include <optional>
#include <string>

#include <gradus/types/extents.hpp>

namespace gradus {

/// Rotary positions whose frequencies change once a row is longer than `length`.
struct length_scaling {
  index_t length = 0;  ///< The longest row with the usual frequencies.

  /// If set, they change once and for all positions, so the row is read again. Otherwise each token has its own, by
  /// the length of its row or else of its prompt.
  bool rereads = false;
};

/// The sizes of a model, or of its decoder.
struct model_config {
  std::string model_type;                                  ///< The family's name, as in config.json.
  index_t vocab_size = 0;                                  ///< The tokens that it scores.
  index_t hidden_size = 0;                                 ///< The features of a token.
  index_t intermediate_size = 0;                           ///< The inside of a feed-forward layer.
  index_t layers = 0;                                      ///< The blocks.
  index_t heads = 0;                                       ///< The heads of queries.
  index_t kv_heads = 0;                                    ///< The heads of keys and values.
  index_t head_size = 0;                                   ///< The features of a head.
  std::optional<index_t> max_positions{};                  ///< The longest row, if there is a limit.
  bool is_encoder_decoder = false;                         ///< Whether an encoder reads the prompt.
  bool tie_word_embeddings = false;                        ///< Whether the head shares the embedding's weights.
  std::optional<gradus::length_scaling> length_scaling{};  ///< Set if its rotary positions depend on the length.

  /// If not 0, an encoder reads each prompt's payload and gives this many positions. The decoder reads the prompt.
  index_t payload_positions = 0;
};

}  // namespace gradus
