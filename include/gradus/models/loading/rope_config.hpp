#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <gradus/io/config_file.hpp>
#include <gradus/models/model_config.hpp>

namespace gradus {

/// A family's own reading of the keys for rotary positions.
struct rope_defaults {
  double theta = 10000;
  index_t positions = 2048;          ///< For `max_position_embeddings`.
  std::optional<index_t> trained{};  ///< For `original_max_position_embeddings` of long rope.
  std::optional<double> fraction{};  ///< How much of a head turns. Without one, the family turns all of it.
  std::string_view layer_type{};     ///< For a family that has settings for each type of layer.
  std::string_view theta_key = "rope_theta";
  std::string_view fraction_key = "partial_rotary_factor";
  bool takes_rope_scaling = true;
  bool needs_settings = false;  ///< For a family that would scale if its config said nothing.
};

struct rope_config {
  std::vector<double> frequencies;  ///< For each pair of features, in radians a position.
  double magnitude = 1;
  index_t max_positions = 0;  ///< After scaling.

  std::optional<length_scaling> scaling{};
  std::vector<double> long_frequencies{};  ///< LongRoPE's, past that length.
  double dynamic_factor = 1;

  [[nodiscard]] std::vector<double> frequencies_at(index_t row_length) const;
};

/// The types are `default`, `linear`, `llama3`, `yarn`, `dynamic`, `longrope` and `proportional`. transformers 4 has
/// `rope_theta` and `rope_scaling` at the top level; version 5 has both in `rope_parameters`.
rope_config read_rope(const config_file& settings, index_t head_size, const rope_defaults& defaults = {});

/// The one of those two objects that `read_rope` reads.
config_file rope_settings(const config_file& settings, const rope_defaults& defaults = {});

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/rope_config.ipp>
#endif
