#pragma once

// A model writes its own texts for calibration, so that none has to be supplied.

#include <algorithm>
#include <cstdint>
#include <vector>

#include <gradus/generation/generate.hpp>
#include <gradus/io/config_file.hpp>
#include <gradus/kernels/portable/scramble.hpp>
#include <gradus/models/model_config.hpp>
#include <gradus/models/packed/packing.hpp>

namespace gradus::detail {

/// -1 if there is none, or a list of them.
inline index_t first_token_in(const config_file& settings) {
  return settings.has_items("bos_token_id") && settings.strings("bos_token_id").empty()
             ? settings.get<index_t>("bos_token_id")
             : -1;
}

/// Random tokens, mostly from the start of the vocabulary, where the common ones are. The first position of a text has
/// by far the largest activations, so every other prompt begins with the model's own first token, if it has one.
inline std::vector<token_id> prompt_for_sample(index_t sample, index_t length, index_t vocabulary,
                                               index_t first_token) {
  std::vector<token_id> ids;
  if (sample % 2 == 0 && first_token >= 0 && first_token < vocabulary)
    ids.push_back(static_cast<token_id>(first_token));
  for (std::uint64_t draw = scramble(sample); std::ssize(ids) < length; draw = scramble(draw))
    ids.push_back(static_cast<token_id>(draw % (1 + (draw >> 32U) % vocabulary)));
  return ids;
}

template <class Model>
void write_samples(const Model& model, const config_file& settings, const pack_options& options) {
  constexpr index_t rows_at_once = 24;
  const model_config& config = model.config();
  if (config.payload_positions > 0)
    fail(failure_code::unsupported, "pack: ", config.model_type,
         " cannot write without a payload, so set calibration_samples to 0");
  const index_t room = std::min<index_t>(160, model.position_limit().value_or(160));
  const index_t prompt_length = config.is_encoder_decoder ? room / 2 : 2;
  const index_t count = room - prompt_length;
  const index_t first_token = first_token_in(settings.has("bos_token_id") ? settings : settings.section("text_config"));

  gradus::hub::progress now{"calibrating", 0, static_cast<std::uint64_t>(options.calibration_samples * count),
                            "tokens"};
  generation_hooks<cpu> hooks;
  hooks.on_token = [&](const streamed_token& /*token*/) {
    ++now.done;
    report(options, now);
  };
  for (index_t first = 0; first < options.calibration_samples; first += rows_at_once) {
    std::vector<std::vector<token_id>> prompts(std::min(rows_at_once, options.calibration_samples - first));
    for (index_t sample = first; std::vector<token_id> & prompt : prompts)
      prompt = prompt_for_sample(sample++, prompt_length, config.vocab_size, first_token);
    generate(model, sequences<cpu>(prompts),
             {.max_new_tokens = count,
              .min_new_tokens = count,
              .do_sample = true,
              .top_k = 0,
              .seed = first,
              .distinct_seeds = true},
             hooks);
  }
}

}  // namespace gradus::detail
