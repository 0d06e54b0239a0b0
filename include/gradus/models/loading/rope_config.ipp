#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/models/loading/rope_config.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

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

/// LongRoPE divides each frequency by a factor from one list up to the trained length, and from another past it.
inline void apply_longrope(rope_config& rope, const config_file& scaling, double trained) {
  const auto divided = [&](std::string_view key) {
    std::vector<double> values = scaling.numbers(key);
    if (values.size() != rope.frequencies.size() ||
        std::any_of(values.begin(), values.end(), [](double x) { return x <= 0; }))
      scaling.refuse(key, concat("longrope needs ", rope.frequencies.size(), " positive numbers"));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = rope.frequencies[i] / values[i];
    return values;
  };
  rope.long_frequencies = divided("long_factor");
  rope.frequencies = divided("short_factor");
  const double factor = positive_number(scaling, "factor", static_cast<double>(rope.max_positions) / trained);
  rope.magnitude =
      scaling.get("attention_factor", factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(trained)));
  rope.max_positions = std::max(rope.max_positions, static_cast<index_t>(std::min(trained * factor, 2e9)));
  if (static_cast<double>(rope.max_positions) > trained) rope.scaling = {static_cast<index_t>(trained), true};
}

inline void stretch_positions(rope_config& rope, double factor) {
  rope.max_positions = static_cast<index_t>(std::clamp(static_cast<double>(rope.max_positions) * factor, 1.0, 2e9));
}

/// The share of a head that turns.
inline double turned_fraction(const config_file& settings, const config_file& scaling, const rope_defaults& defaults,
                              bool is_proportional) {
  const bool is_inner = scaling.has("partial_rotary_factor");
  const config_file& place = is_inner ? scaling : settings;
  const std::string_view key = is_inner ? "partial_rotary_factor" : defaults.partial_rotary_factor_key;
  const double fraction = place.get(key, defaults.partial_rotary_factor.value_or(1));
  if (fraction != 1 && !defaults.partial_rotary_factor && !is_proportional) place.unsupported(key);
  if (fraction < 0 || fraction > 1) place.refuse(key, "must be between 0 and 1");
  return fraction;
}

}  // namespace detail

GRADUS_DEFINITION std::vector<double> rope_config::frequencies_at(index_t row_length) const {
  if (!scaling || row_length <= scaling->length) return frequencies;
  if (scaling->rereads) return long_frequencies;
  const double stretch = dynamic_factor * static_cast<double>(row_length) / static_cast<double>(scaling->length);
  const auto last = static_cast<double>(std::max<std::size_t>(frequencies.size(), 2) - 1);
  std::vector<double> slowed = frequencies;
  for (double pair = 0; double& frequency : slowed)
    frequency *= std::pow(stretch - (dynamic_factor - 1), -pair++ / last);
  return slowed;
}

GRADUS_DEFINITION config_file rope_settings(const config_file& settings, const rope_defaults& defaults) {
  const config_file parameters = settings.section("rope_parameters");
  const bool is_legacy = defaults.takes_rope_scaling && settings.has_items("rope_scaling");
  if (!defaults.layer_type.empty() && is_legacy && settings.has_items("rope_parameters"))
    settings.refuse("rope_scaling", "rope_parameters is there too", failure_code::unsupported);
  config_file scaling = is_legacy                     ? settings.section("rope_scaling")
                        : defaults.layer_type.empty() ? parameters
                                                      : parameters.section(defaults.layer_type);
  for (const auto& [key, value] : scaling.entries()) {
    if (value.starts_with('{')) scaling.unsupported(key);
  }
  for (const auto& [key, value] : parameters.entries()) {
    if (!defaults.layer_type.empty() && !value.starts_with('{')) parameters.refuse(key, "must be a type of layer");
  }
  if (defaults.needs_settings && scaling.entries().empty()) settings.refuse("rope_parameters", "must be given in full");
  return scaling;
}

GRADUS_DEFINITION rope_config read_rope_config(const config_file& settings, index_t head_size,
                                               const rope_defaults& defaults) {
  using namespace detail;
  const config_file scaling = rope_settings(settings, defaults);
  const std::string_view type_key = scaling.key_or_alias("type", "rope_type");
  const auto type = scaling.get<std::string>(type_key, "default");
  const bool is_proportional = type == "proportional";
  const double turned = turned_fraction(settings, scaling, defaults, is_proportional) * static_cast<double>(head_size);
  const index_t features = is_proportional ? head_size : static_cast<index_t>(turned);
  if (head_size > 1 << 16) settings.refuse("head_dim", "must be at most 65536");
  if (features + features % 2 > head_size) settings.refuse("head_dim", "must be even");

  const double theta =
      positive_number(scaling, "rope_theta", positive_number(settings, defaults.theta_key, defaults.theta));
  rope_config rope{{}, 1, settings.size("max_position_embeddings", defaults.max_positions)};
  for (index_t feature = 0; feature < features; feature += 2) {
    rope.frequencies.push_back(std::pow(theta, -static_cast<double>(feature) / static_cast<double>(features)));
  }

  if (type == "linear" || is_proportional) {
    const double factor = is_proportional ? positive_number(scaling, "factor", 1) : positive_number(scaling, "factor");
    scale_frequencies(rope, factor, [](double /*pair*/, double /*frequency*/) { return 0; });
    stretch_positions(rope, factor);
    if (is_proportional)
      std::fill(rope.frequencies.begin() + static_cast<index_t>(turned / 2), rope.frequencies.end(), 0);
  } else if (type == "dynamic") {
    rope.dynamic_factor = positive_number(scaling, "factor");
    rope.scaling = {rope.max_positions, false};
    stretch_positions(rope, std::max(1.0, rope.dynamic_factor));
  } else if (type == "llama3") {
    apply_llama3(rope, scaling, trained_length(settings, scaling, rope.max_positions));
  } else if (type == "longrope" || ((type == "su" || type == "yarn") && scaling.has("long_factor"))) {
    apply_longrope(rope, scaling,
                   trained_length(settings, scaling, defaults.original_max_positions.value_or(rope.max_positions)));
  } else if (type == "yarn") {
    apply_yarn(rope, scaling, trained_length(settings, scaling, rope.max_positions), theta);
  } else if (type != "default") {
    scaling.unsupported(type_key);
  }
  return rope;
}

}  // namespace gradus
