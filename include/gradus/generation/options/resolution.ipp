#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/options/list.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Refuses what the caller asked for and would have no effect, given all the options together.
inline void refuse_idle_options(const generation_options& asked, const generation_options& all) {
  const auto needs = [](std::string_view key, const auto& value, const auto& neutral, bool met,
                        std::string_view other) {
    if (value && *value != neutral && !met)
      fail(failure_code::invalid_argument, key, ": has no effect without ", other);
  };
  const bool sampling = all.do_sample.value_or(false) || all.temperature == 0.0;
  needs("temperature", asked.temperature, 1.0, sampling, "do_sample");
  needs("top_k", asked.top_k, 0, sampling || all.penalty_alpha > 0, "do_sample or penalty_alpha");
  needs("top_p", asked.top_p, 1.0, sampling, "do_sample");
  needs("min_p", asked.min_p, 0.0, sampling, "do_sample");
  needs("typical_p", asked.typical_p, 1.0, sampling, "do_sample");
  needs("epsilon_cutoff", asked.epsilon_cutoff, 0.0, sampling, "do_sample");
  needs("eta_cutoff", asked.eta_cutoff, 0.0, sampling, "do_sample");
  needs("top_n_sigma", asked.top_n_sigma, 0.0, sampling, "do_sample");
  needs("xtc_probability", asked.xtc_probability, 0.0, sampling, "do_sample");
  needs("xtc_threshold", asked.xtc_threshold, 0.1, all.xtc_probability.has_value(), "xtc_probability");

  const bool dry = all.dry_multiplier.has_value();
  needs("dry_base", asked.dry_base, 1.75, dry, "dry_multiplier");
  needs("dry_allowed_length", asked.dry_allowed_length, 2, dry, "dry_multiplier");
  needs("dry_sequence_breakers", asked.dry_sequence_breakers, std::vector<std::string>{}, dry, "dry_multiplier");

  const bool beams = all.num_beams > 1;
  needs("length_penalty", asked.length_penalty, 1.0, beams, "num_beams above 1");
  needs("early_stopping", asked.early_stopping, early_stopping::heuristic, beams, "num_beams above 1");
  needs("num_return_sequences", all.num_return_sequences, 1, beams || samples(all), "do_sample or num_beams above 1");
  needs("num_beam_groups", all.num_beam_groups, 1, beams && !samples(all), "num_beams above 1 and !do_sample");
  needs("num_beam_groups", all.num_beam_groups, 1, all.diversity_penalty > 0, "a diversity_penalty above 0");
  needs("diversity_penalty", asked.diversity_penalty, 0.0, all.num_beam_groups > 1, "num_beam_groups above 1");
  needs("penalty_alpha", asked.penalty_alpha, 0.0, contrasts(all), "top_k above 1, !do_sample and num_beams=1");
  if (asked.dola_layers && (beams || contrasts(all)))
    fail(failure_code::invalid_argument, "dola_layers: has no effect with num_beams above 1 or with penalty_alpha");

  const bool fixed = all.static_shapes.value_or(false);
  needs("bucket_width", asked.bucket_width, 0, fixed, "static_shapes");
  needs("reuse_cache", asked.reuse_cache, false, fixed, "static_shapes");
  needs("reuse_cache", asked.reuse_cache, false, all.use_cache.value_or(true), "use_cache");
  needs("use_graphs", asked.use_graphs, false, fixed, "static_shapes");
  needs("limit_graphs", asked.limit_graphs, false, fixed && all.use_graphs.value_or(true),
        "static_shapes and use_graphs");
  needs("kv_cache_f16", asked.kv_cache_f16, false, !all.kv_cache_fp8.value_or(false), "!kv_cache_fp8");
  if (fixed && !all.bucket_width && !all.max_input_length)
    fail(failure_code::invalid_argument, "static_shapes: needs bucket_width or max_input_length");
}

/// The ranges that no step's constructor checks.
inline void check_ranges(const generation_options& o) {
  const auto within = [](std::string_view key, const std::optional<index_t>& value, index_t low, index_t high) {
    if (value && *value < low) fail(failure_code::invalid_argument, key, ": ", *value, " is not ", low, " or more");
    if (value && *value > high) fail(failure_code::limit_exceeded, key, ": ", *value, " is more than ", high);
  };
  constexpr index_t longest = std::numeric_limits<std::int32_t>::max();
  within("max_new_tokens", o.max_new_tokens, 1, longest);
  within("max_length", o.max_length, 1, longest);
  within("max_iterations", o.max_iterations, 1, longest);
  within("max_input_length", o.max_input_length, 1, longest);
  within("bucket_width", o.bucket_width, 1, widest_bucket);
  within("num_beams", o.num_beams, 1, max_copies);
  within("num_return_sequences", o.num_return_sequences, 1, max_copies);
  within("num_beam_groups", o.num_beam_groups, 1, max_copies);
  if (contrasts(o)) within("top_k", o.top_k, 2, max_copies);
  if (o.penalty_alpha)
    valid("penalty_alpha", *o.penalty_alpha, *o.penalty_alpha >= 0 && *o.penalty_alpha <= 1, "between 0 and 1");
  if (o.diversity_penalty) finite_amount("diversity_penalty", *o.diversity_penalty);
  if (o.top_logprobs) checked_top_logprobs(*o.top_logprobs);
  within("threads", o.threads, 0, thread_count::limit);
  if (o.max_time) valid("max_time", *o.max_time, *o.max_time >= 0, "0 or more seconds");
  if (o.length_penalty) finite_amount("length_penalty", *o.length_penalty);
}

GRADUS_DEFINITION generation_options resolve_options(const generation_options& asked, generation_options defaults,
                                                     std::vector<token_id> end_tokens, index_t vocabulary_bound) {
  generation_options all = laid_over(asked, std::move(defaults));
  check_ranges(all);
  refuse_idle_options(asked, all);
  if (asked.eos_token_id) require_known_ids("eos_token_id", *asked.eos_token_id, vocabulary_bound);
  if (!all.eos_token_id) all.eos_token_id = std::move(end_tokens);
  if (!all.seed && samples(all)) all.seed = std::random_device{}();
  return all;
}

GRADUS_DEFINITION void check_input_lengths(const generation_options& o, std::span<const row_state> prompts) {
  for (const row_state& row : prompts) {
    if (row.length <= o.max_input_length.value_or(no_limit)) continue;
    fail(failure_code::limit_exceeded, "max_input_length: prompt ", row.prompt, " has ", row.length,
         " tokens, which is more than ", *o.max_input_length);
  }
}

GRADUS_DEFINITION void check_room(const generation_options& o, std::span<const row_state> rows) {
  const length_limit limit = limit_of(o);
  for (const row_state& row : rows) {
    if (!limit.includes_prompt || row.length < limit.count) continue;
    fail(failure_code::invalid_argument, "max_length: prompt ", row.prompt, " has ", row.length,
         " tokens, which leaves no room within ", limit.count);
  }
}

GRADUS_DEFINITION bool has_equal_prompts(std::span<const row_state> prompts) {
  std::vector<index_t> streams(prompts.size());
  for (std::size_t i = 0; i < prompts.size(); ++i) streams[i] = static_cast<index_t>(prompts[i].stream());
  std::sort(streams.begin(), streams.end());
  return std::adjacent_find(streams.begin(), streams.end()) != streams.end();
}

/// The halves are transformers'. With tied embeddings, the first layers would only echo the last token.
GRADUS_DEFINITION std::vector<index_t> early_layers(const layer_choice& choice, const model_traits& model) {
  if (model.has_encoder) fail(failure_code::unsupported, "dola_layers: needs a model with no encoder");
  const index_t last = model.layers;
  if (choice.part == layer_choice::listed) {
    for (const index_t layer : choice.layers)
      valid("dola_layers", layer, layer >= 0 && (last == 0 || layer < last), "a layer before the model's last");
    return choice.layers;
  }
  if (last == 0)
    fail(failure_code::unsupported, "dola_layers: the model does not say how many layers it has, so list them");
  const index_t first = model.ties_embeddings ? std::min<index_t>(2, last - 1) : 0;
  const index_t half = std::min<index_t>(last / 2, 20);
  const bool low = choice.part == layer_choice::low;
  std::vector<index_t> layers{low ? first : last <= 40 ? half : last - 20};
  while (layers.back() + 2 < (low ? half : last)) layers.push_back(layers.back() + 2);
  return layers;
}

GRADUS_DEFINITION dry_options dry_options_from(const generation_options& o, const vocabulary& pieces) {
  dry_options dry{o.dry_multiplier.value_or(0), o.dry_base.value_or(1.75), o.dry_allowed_length.value_or(2)};
  const auto texts = o.dry_sequence_breakers.value_or(std::vector<std::string>{"\n", ":", "\"", "*"});
  if (o.dry_sequence_breakers && !texts.empty() && pieces.size() == 0)
    fail(failure_code::invalid_argument, "dry_sequence_breakers: a tokenizer's vocabulary is needed");
  for (const std::string& text : texts) {
    if (text.empty()) fail(failure_code::invalid_argument, "dry_sequence_breakers: a string is empty");
    for (token_id id = 0; std::cmp_less(id, pieces.size()); ++id) {
      if (pieces[id].find(text) != std::string_view::npos) dry.breakers.push_back(id);
    }
  }
  return dry;
}

GRADUS_DEFINITION void check_scoring_options(const generation_options& options) {
  for_each_option([&](std::string_view name, auto member, std::string_view /*help*/) {
    if (!(options.*member) || name == "threads" || name == "top_logprobs" || name.starts_with("kv_cache_")) return;
    fail(failure_code::invalid_argument, name,
         ": has no effect on score, which takes top_logprobs, threads, kv_cache_f16 and kv_cache_fp8");
  });
  check_ranges(options);
  refuse_idle_options(options, options);
}

}  // namespace gradus::detail
