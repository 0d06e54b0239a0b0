#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include <gradus/generation/options/merging.hpp>
#include <gradus/generation/options/parsing.hpp>
#include <gradus/generation/options/values.hpp>
#include <gradus/models/loading/generation_config.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

namespace detail {

/// The keys that transformers acts on and gradus has as options.
inline constexpr auto generation_keys = std::to_array<std::string_view>({"max_new_tokens",
                                                                         "max_length",
                                                                         "min_new_tokens",
                                                                         "min_length",
                                                                         "max_time",
                                                                         "stop_strings",
                                                                         "eos_token_id",
                                                                         "do_sample",
                                                                         "temperature",
                                                                         "top_k",
                                                                         "top_p",
                                                                         "min_p",
                                                                         "typical_p",
                                                                         "epsilon_cutoff",
                                                                         "eta_cutoff",
                                                                         "num_beams",
                                                                         "num_return_sequences",
                                                                         "length_penalty",
                                                                         "early_stopping",
                                                                         "num_beam_groups",
                                                                         "diversity_penalty",
                                                                         "penalty_alpha",
                                                                         "dola_layers",
                                                                         "repetition_penalty",
                                                                         "encoder_repetition_penalty",
                                                                         "no_repeat_ngram_size",
                                                                         "encoder_no_repeat_ngram_size",
                                                                         "bad_words_ids",
                                                                         "sequence_bias",
                                                                         "suppress_tokens",
                                                                         "begin_suppress_tokens",
                                                                         "forced_bos_token_id",
                                                                         "forced_eos_token_id",
                                                                         "renormalize_logits"});

/// The other keys that change transformers' tokens, each with the number at which it does nothing.
inline constexpr auto foreign_generation_keys =
    std::to_array<std::pair<std::string_view, double>>({{"guidance_scale", 1},
                                                        {"top_h", 0},
                                                        {"force_words_ids", 0},
                                                        {"constraints", 0},
                                                        {"forced_decoder_ids", 0},
                                                        {"token_healing", 0},
                                                        {"exponential_decay_length_penalty", 0},
                                                        {"remove_invalid_values", 0},
                                                        {"watermarking_config", 0}});

/// Whether a value, given as JSON text, is false, empty or the number `neutral`.
inline bool does_nothing(std::string_view json, double neutral) {
  double number = 0;
  return json == "false" || json == "[]" || json == "{}" || (read_value(json, number) && number == neutral);
}

inline generation_options options_in(const config_file& settings, bool only_end_tokens = false) {
  generation_options options;
  for (const auto& [key, value] : settings.entries()) {
    if (only_end_tokens && key != "eos_token_id") continue;
    for (const auto& [foreign, neutral] : foreign_generation_keys) {
      if (key == foreign && !does_nothing(value, neutral)) settings.unsupported(key);
    }
    if (std::find(generation_keys.begin(), generation_keys.end(), key) == generation_keys.end()) continue;
    try {
      set_option(options, key, "", value);
    } catch (const failure& error) {
      fail(failure_code::bad_format, settings.path(), ": ", error.what());
    }
  }
  return options;
}

GRADUS_DEFINITION generation_defaults read_generation_defaults(const config_file& config, bool with_options,
                                                               bool needs_start) {
  const std::filesystem::path path = config.path().parent_path() / "generation_config.json";
  const config_file settings = exists(path) ? config_file(path) : config;
  const auto id = [&](const std::string& key) -> std::optional<token_id> {
    if (!settings.has(key) && !config.has(key)) return std::nullopt;
    return (settings.has(key) ? settings : config).get<token_id>(key);
  };

  generation_defaults defaults{laid_over(options_in(settings, !with_options), options_in(config, true)), {}};
  std::vector<token_id>& eos = defaults.special.eos = defaults.options.eos_token_id.value_or(std::vector<token_id>{});
  const token_id pad = id("pad_token_id").value_or(-1);
  defaults.special.pad = pad >= 0 ? pad : eos.empty() ? 0 : eos.front();
  if (needs_start) {
    const std::optional<token_id> start =
        id("decoder_start_token_id") ? id("decoder_start_token_id") : id("bos_token_id");
    if (!start) config.refuse("decoder_start_token_id", "is missing");
    defaults.decoder_start = *start;
  }
  return defaults;
}

}  // namespace detail

GRADUS_DEFINITION generation_options read_generation_config(const std::filesystem::path& path) {
  return detail::options_in(detail::config_file(path));
}

}  // namespace gradus
