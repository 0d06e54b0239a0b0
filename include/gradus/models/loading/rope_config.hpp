#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <gradus/io/config_file.hpp>
#include <gradus/models/model_config.hpp>

namespace gradus {

/// A family's own reading of the keys for rotary positions.
struct rope_defaults {
  double theta = 10000;                             ///< The base of the frequencies.
  index_t max_positions = 2048;                     ///< For `max_position_embeddings`.
  std::optional<index_t> original_max_positions{};  ///< For `original_max_position_embeddings` of long rope.
  std::optional<double>
      partial_rotary_factor{};                ///< How much of a head turns. Without one, the family turns all of it.
  std::string_view layer_type{};              ///< For a family that has settings for each type of layer.
  std::string_view theta_key = "rope_theta";  ///< The key of `theta`.
  std::string_view partial_rotary_factor_key = "partial_rotary_factor";  ///< The key of `partial_rotary_factor`.
  bool takes_rope_scaling = true;  ///< Whether `rope_scaling` applies to these layers.
  bool needs_settings = false;     ///< For a family that would scale if its config said nothing.
};

/// The settings of rotary positions, for `rotary_embedding`.
struct rope_config {
  std::vector<double> frequencies;  ///< For each pair of features, in radians a position.
  double magnitude = 1;             ///< A factor on the turned features.
  index_t max_positions = 0;        ///< After scaling.

  std::optional<length_scaling> scaling{};  ///< Set if the frequencies change once a row passes some length.
  std::vector<double> long_frequencies{};   ///< LongRoPE's, past that length.
  double dynamic_factor = 1;                ///< The `factor` of the type `dynamic`.

  /// The frequencies for a row of this length.
  [[nodiscard]] std::vector<double> frequencies_at(index_t row_length) const;
};

/// The types are `default`, `linear`, `llama3`, `yarn`, `dynamic`, `longrope` and `proportional`. transformers 4 has
/// `rope_theta` and `rope_scaling` at the top level; version 5 has both in `rope_parameters`.
/// \throws bad_format if a key is missing, or has a wrong value.
/// \throws unsupported if the type is another, or a key asks for what the family lacks.
rope_config read_rope_config(const config_file& settings, index_t head_size, const rope_defaults& defaults = {});

/// The one of those two objects that `read_rope_config` reads.
config_file rope_settings(const config_file& settings, const rope_defaults& defaults = {});

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/rope_config.ipp>
#endif
