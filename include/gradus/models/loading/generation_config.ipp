#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// The values that an option takes. transformers looks at those for sampling only when it samples.
struct option_range {
  std::string_view key;
  double low, high;
  bool is_for_sampling = false;
  std::optional<double> below{}, above{};  ///< What a value outside the range stands for, if anything.
};

inline constexpr double longest_count = std::numeric_limits<std::int32_t>::max();

/// A negative `top_k` or `max_length` is how other engines say "no limit". The rest is transformers' reading.
inline constexpr auto option_ranges = std::to_array<option_range>({
    {.key = "max_new_tokens", .low = 1, .high = longest_count, .above = longest_count},
    {.key = "max_length", .low = 1, .high = longest_count, .below = longest_count, .above = longest_count},
    {.key = "min_new_tokens", .low = 0, .high = longest_count, .below = 0},
    {.key = "min_length", .low = 0, .high = longest_count, .below = 0},
    {.key = "no_repeat_ngram_size", .low = 0, .high = longest_count, .below = 0},
    {.key = "encoder_no_repeat_ngram_size", .low = 0, .high = longest_count, .below = 0},
    {.key = "temperature", .low = 0, .high = 1e12, .is_for_sampling = true},
    {.key = "top_k", .low = 0, .high = longest_count, .is_for_sampling = true, .below = 0, .above = 0},
    {.key = "top_p", .low = 0, .high = 1, .is_for_sampling = true, .above = 1},
    {.key = "min_p", .low = 0, .high = 1, .is_for_sampling = true},
    {.key = "typical_p", .low = 0, .high = 1, .is_for_sampling = true, .above = 1},
    {.key = "epsilon_cutoff", .low = 0, .high = 1 - 1e-16, .is_for_sampling = true, .below = 0, .above = 0},
    {.key = "eta_cutoff", .low = 0, .high = 1 - 1e-16, .is_for_sampling = true, .below = 0, .above = 0},
});

/// A checkpoint's value, spelt as the option takes it. Nothing if it is unusable, and goes unused too.
inline std::optional<std::string> option_text(std::string_view key, const std::string& json, bool samples) {
  double number = 0;
  if (!read_value(json, number)) return json;
  for (const option_range& range : option_ranges) {
    if (range.key != key) continue;
    if (number < range.low) number = range.below.value_or(number);
    if (number > range.high) number = range.above.value_or(number);
    const bool is_count = range.high == longest_count;
    const bool usable = number >= range.low && number <= range.high && (!is_count || number == std::trunc(number));
    if (!usable && range.is_for_sampling && !samples) return std::nullopt;
  }
  // Python counts with 50.0 as with 50.
  const bool whole = number == std::trunc(number) && std::fabs(number) <= longest_count;
  return whole ? concat(static_cast<index_t>(number)) : concat(number);
}

inline generation_options options_in(const config_file& settings, bool only_end_tokens = false) {
  const std::vector<config_file::entry> entries = settings.entries();
  const bool samples = std::any_of(entries.begin(), entries.end(), [](const config_file::entry& each) {
    return each.key == "do_sample" && !does_nothing(each.json, 0);
  });
  generation_options options;
  for (const auto& [key, value] : entries) {
    if (only_end_tokens && key != "eos_token_id") continue;
    for (const auto& [foreign, neutral] : foreign_generation_keys) {
      if (key == foreign && !does_nothing(value, neutral)) settings.unsupported(key);
    }
    if (std::find(generation_keys.begin(), generation_keys.end(), key) == generation_keys.end()) continue;
    try {
      if (const auto text = option_text(key, value, samples)) set_option(options, key, "", *text);
    } catch (const failure& error) {
      fail(failure_code::bad_format, settings.path(), ": ", error.what());
    }
  }
  return options;
}

/// Qwen3.5 has no generation_config.json, and its config lacks the token that ends a turn. Its tokenizer names that.
inline void add_end_of_turn(generation_options& options, const std::filesystem::path& tokenizer_config) {
  if (!exists(tokenizer_config)) return;
  const config_file settings(tokenizer_config);
  const std::vector<config_file::entry> entries = settings.entries();
  const auto end = std::ranges::find(entries, "eos_token", &config_file::entry::key);
  if (end == entries.end() || !end->json.starts_with('"')) return;
  const config_file added = settings.section("added_tokens_decoder");
  std::vector<token_id> ids = options.eos_token_id.value_or(std::vector<token_id>{});
  for (const config_file::entry& each : added.entries()) {
    token_id id = 0;
    if (added.section(each.key).get<std::string>("content", "") == settings.get<std::string>("eos_token") &&
        read_value(each.key, id) && std::ranges::count(ids, id) == 0)
      ids.push_back(id);
  }
  options.eos_token_id = std::move(ids);
}

GRADUS_DEFINITION generation_defaults read_generation_defaults(const config_file& config, index_t vocab_size,
                                                               bool with_options, bool needs_start) {
  const std::filesystem::path path = config.path().parent_path() / "generation_config.json";
  const config_file settings = exists(path) ? config_file(path) : config;
  const config_file wrapped = config.section("text_config");
  const auto id = [&](const std::string& key) -> std::optional<token_id> {
    for (const config_file* file : {&settings, &config, &wrapped}) {
      if (file->has(key)) return file->get<token_id>(key);
    }
    return std::nullopt;
  };

  generation_defaults defaults{
      laid_over(options_in(settings, !with_options), laid_over(options_in(config, true), options_in(wrapped, true))),
      {}};
  if (!exists(path) && config.has("text_config"))
    add_end_of_turn(defaults.options, path.parent_path() / "tokenizer_config.json");
  std::vector<token_id>& eos = defaults.special.eos = defaults.options.eos_token_id.value_or(std::vector<token_id>{});
  const token_id pad = id("pad_token_id").value_or(-1);
  defaults.special.pad = pad >= 0 ? pad : eos.empty() ? 0 : eos.front();
  // An id that the model cannot give never comes up. Such ids are left over when a vocabulary is made smaller.
  for (auto* ids :
       {&defaults.options.eos_token_id, &defaults.options.suppress_tokens, &defaults.options.begin_suppress_tokens}) {
    if (*ids) std::erase_if(**ids, [&](token_id each) { return each < 0 || each >= vocab_size; });
  }
  const bool is_from_config = !exists(path) || settings.get("_from_model_config", false);
  if (with_options && is_from_config && settings.get("force_bos_token_to_be_generated", false)) {
    defaults.options.forced_bos_token_id = id("bos_token_id");
  }
  if (needs_start) {
    std::optional<token_id> start;
    for (const config_file* file : {&settings, &config}) {
      for (const char* key : {"decoder_start_token_id", "bos_token_id"}) {
        if (!start && file->has(key)) start = file->get<token_id>(key);
      }
    }
    if (!start) config.refuse("decoder_start_token_id", "is missing");
    defaults.decoder_start = *start;
  }
  return defaults;
}

}  // namespace detail

GRADUS_DEFINITION generation_options read_generation_config(const std::filesystem::path& path) {
  return detail::options_in(config_file(path));
}

}  // namespace gradus
