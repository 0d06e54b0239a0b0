#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/models/loading/rope_config.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

inline double positive_number(const config_file& settings, std::string_view key, std::optional<double> fallback = {}) {
  const auto value = fallback ? settings.get(key, *fallback) : settings.get<double>(key);
  if (value <= 0) settings.refuse(key, "must be positive");
  return value;
}

/// Slows each frequency by the factor, except for the share `kept(pair, frequency)` of it.
inline void scale_frequencies(rope_config& rope, double factor, const auto& kept) {
  for (double pair = 0; double& frequency : rope.frequencies) {
    const double share = std::clamp<double>(kept(pair++, frequency), 0, 1);
    frequency *= share + (1 - share) / factor;
  }
}

/// The length before scaling. One at the top level wins, as Phi-3 has it there.
inline double trained_length(const config_file& settings, const config_file& scaling, index_t fallback) {
  constexpr std::string_view key = "original_max_position_embeddings";
  return static_cast<double>((settings.has(key) ? settings : scaling).size(key, fallback));
}

inline void apply_llama3(rope_config& rope, const config_file& scaling, double trained) {
  const double low = positive_number(scaling, "low_freq_factor");
  const double high = positive_number(scaling, "high_freq_factor");
  scale_frequencies(rope, positive_number(scaling, "factor"), [&](double /*pair*/, double frequency) {
    return (trained * frequency / (2 * std::numbers::pi) - low) / (high - low);
  });
}

inline void apply_yarn(rope_config& rope, const config_file& scaling, double trained, double theta) {
  const double factor = positive_number(scaling, "factor", static_cast<double>(rope.max_positions) / trained);
  const auto gain = [&](double weight) { return factor <= 1 ? 1 : 0.1 * weight * std::log(factor) + 1; };
  const bool weighted = scaling.get("mscale", 0.0) != 0 && scaling.get("mscale_all_dim", 0.0) != 0;
  rope.magnitude = scaling.get(
      "attention_factor",
      weighted ? gain(scaling.get<double>("mscale")) / gain(scaling.get<double>("mscale_all_dim")) : gain(1));

  const auto pairs = static_cast<double>(rope.frequencies.size());
  const auto pair_with = [&](double turns) {
    return pairs * std::log(trained / (turns * 2 * std::numbers::pi)) / std::log(theta);
  };
  const auto turns = [&](std::string_view key, double fallback) {
    return scaling.get(key, 0.0) == 0 ? fallback : positive_number(scaling, key);
  };
  double first = pair_with(turns("beta_fast", 32));
  double last = pair_with(turns("beta_slow", 1));
  if (scaling.get("truncate", !scaling.is_null("truncate"))) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  scale_frequencies(rope, factor, [&](double pair, double /*frequency*/) {
    return 1 - (pair - first) / (last == first ? 0.001 : last - first);
  });
  rope.max_positions = std::max(rope.max_positions, static_cast<index_t>(std::min(trained * factor, 2e9)));
}

GRADUS_DEFINITION rope_config read_rope(const config_file& settings, index_t head_size, index_t default_positions) {
  const bool legacy = settings.has("rope_scaling") && !settings.is_empty("rope_scaling");
  const config_file scaling = settings.section(legacy ? "rope_scaling" : "rope_parameters");
  for (const auto& [key, value] : scaling.entries()) {
    if (value.starts_with('{')) scaling.unsupported(key);
  }
  for (const config_file* place : {&settings, &scaling}) {
    if (place->get("partial_rotary_factor", 1.0) != 1) place->unsupported("partial_rotary_factor");
  }
  if (head_size % 2 != 0) settings.refuse("head_dim", "must be even");

  const double theta = positive_number(scaling, "rope_theta", positive_number(settings, "rope_theta", 10000));
  rope_config rope{{}, 1, settings.size("max_position_embeddings", default_positions)};
  for (index_t feature = 0; feature < head_size; feature += 2) {
    rope.frequencies.push_back(std::pow(theta, -static_cast<double>(feature) / static_cast<double>(head_size)));
  }

  const std::string type_key = scaling.has("rope_type") ? "rope_type" : "type";
  const auto type = scaling.get<std::string>(type_key, "default");
  if (type == "linear") {
    const double factor = positive_number(scaling, "factor");
    scale_frequencies(rope, factor, [](double /*pair*/, double /*frequency*/) { return 0; });
    rope.max_positions = static_cast<index_t>(std::clamp(static_cast<double>(rope.max_positions) * factor, 1.0, 2e9));
  } else if (type == "llama3") {
    apply_llama3(rope, scaling, trained_length(settings, scaling, rope.max_positions));
  } else if (type == "yarn") {
    apply_yarn(rope, scaling, trained_length(settings, scaling, rope.max_positions), theta);
  } else if (type != "default") {
    scaling.unsupported(type_key);
  }
  return rope;
}

}  // namespace gradus::detail
