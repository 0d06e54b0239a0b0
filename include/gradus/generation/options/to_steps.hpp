#pragma once

// From options to the public steps that carry them out, in transformers' order.

#include <algorithm>
#include <random>
#include <utility>

#include <gradus/generation/options/options.hpp>
#include <gradus/generation/steps/any_step.hpp>
#include <gradus/generation/steps/filters.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/generation/steps/restrictions.hpp>
#include <gradus/generation/steps/torch_sample.hpp>
#include <gradus/types/cache_options.hpp>

namespace gradus::detail {

inline bool samples(const generation_options& o) { return o.do_sample.value_or(false) && o.temperature != 0.0; }

/// Whether the host may queue steps without waiting for them. Its clock would then say nothing of the device's time.
inline bool runs_ahead(const generation_options& o) { return o.ignore_eos.value_or(false) && !o.max_time; }

inline length_limit limit_of(const generation_options& o) {
  if (o.max_length && !o.max_new_tokens) return {*o.max_length, true};
  return {o.max_new_tokens.value_or(128), false};
}

/// The most tokens that a row may still get, when it has `length` and of those has generated `generated`.
template <class Model>
index_t tokens_left(const Model& model, const generation_options& o, index_t length, index_t generated) {
  const length_limit limit = limit_of(o);
  return std::min({limit.count - (limit.includes_prompt ? length : generated),
                   o.max_iterations.value_or(no_limit) - generated, longest_row(model) - length});
}

inline cache_format cache_format_of(const generation_options& o) {
  return o.kv_cache_fp8 == true ? cache_format::fp8 : o.kv_cache_f16 == true ? cache_format::f16 : cache_format::f32;
}

template <class Model, class Device>
auto start_with(const Model& model, const sequences<Device>& prompts, const generation_options& options,
                cache_options cache = {}) {
  require_tokens(prompts);
  for (index_t row = 0; options.max_input_length && row < prompts.size(); ++row) {
    if (prompts.length(row) <= *options.max_input_length) continue;
    fail(failure_code::limit_exceeded, "max_input_length: prompt ", row, " has ", prompts.length(row),
         " tokens, which is more than ", *options.max_input_length);
  }
  cache.format = cache_format_of(options);
  if constexpr (requires { model.start(prompts, cache); }) {
    return model.start(prompts, cache);
  } else {
    if (cache.format != cache_format::f32)
      fail(failure_code::unsupported, "kv_cache_fp8, kv_cache_f16: the model has no such cache");
    return model.start(prompts);
  }
}

/// Refuses what the caller asked for and would have no effect, given all the options together.
inline void refuse_idle_options(const generation_options& asked, const generation_options& all) {
  const auto needs = [](std::string_view key, const auto& value, const auto& neutral, bool met,
                        std::string_view other) {
    if (value && *value != neutral && !met)
      fail(failure_code::invalid_argument, key, ": has no effect without ", other);
  };
  const bool sampling = all.do_sample.value_or(false) || all.temperature == 0.0;
  needs("temperature", asked.temperature, 1.0, sampling, "do_sample");
  needs("top_k", asked.top_k, 0, sampling, "do_sample");
  needs("top_p", asked.top_p, 1.0, sampling, "do_sample");
  needs("min_p", asked.min_p, 0.0, sampling, "do_sample");
  needs("typical_p", asked.typical_p, 1.0, sampling, "do_sample");
  needs("epsilon_cutoff", asked.epsilon_cutoff, 0.0, sampling, "do_sample");
  needs("eta_cutoff", asked.eta_cutoff, 0.0, sampling, "do_sample");

  const bool beams = all.num_beams > 1;
  needs("length_penalty", asked.length_penalty, 1.0, beams, "num_beams above 1");
  needs("early_stopping", asked.early_stopping, early_stopping::heuristic, beams, "num_beams above 1");
  needs("num_return_sequences", all.num_return_sequences, 1, beams || samples(all), "do_sample or num_beams above 1");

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
  within("threads", o.threads, 0, thread_count::limit);
  if (o.max_time) valid("max_time", *o.max_time, *o.max_time >= 0, "0 or more seconds");
  if (o.length_penalty) finite_amount("length_penalty", *o.length_penalty);
}

template <class Device>
any_processor<Device> constraints_from(const generation_options& o) {
  const std::vector<token_id>& eos = *o.eos_token_id;
  any_processor<Device> steps;
  if (o.sequence_bias) steps |= sequence_bias(*o.sequence_bias);
  if (o.encoder_repetition_penalty) steps |= encoder_repetition_penalty(*o.encoder_repetition_penalty);
  if (o.repetition_penalty) steps |= repetition_penalty(*o.repetition_penalty);
  if (o.frequency_penalty) steps |= frequency_penalty(*o.frequency_penalty);
  if (o.presence_penalty) steps |= presence_penalty(*o.presence_penalty);
  if (o.no_repeat_ngram_size) steps |= no_repeat_ngram(*o.no_repeat_ngram_size);
  if (o.encoder_no_repeat_ngram_size) steps |= encoder_no_repeat_ngram(*o.encoder_no_repeat_ngram_size);
  if (auto words = o.bad_words_ids) {
    std::erase_if(
        *words, [&](const auto& word) { return word.size() == 1 && std::count(eos.begin(), eos.end(), word[0]) > 0; });
    steps |= bad_words(*words);
  }
  if (o.min_new_tokens) steps |= min_new_tokens(*o.min_new_tokens, eos);
  if (o.min_length && !o.min_new_tokens) steps |= min_length(*o.min_length, eos);
  const bool forces_bos = o.forced_bos_token_id.value_or(-1) != -1;
  if (forces_bos) steps |= forced_bos(*o.forced_bos_token_id);
  if (o.forced_eos_token_id) steps |= forced_eos(limit_of(o), *o.forced_eos_token_id);
  if (o.suppress_tokens) steps |= suppress_tokens(*o.suppress_tokens);
  if (o.begin_suppress_tokens) steps |= access::make<begin_suppress_tokens>(*o.begin_suppress_tokens, forces_bos);
  return steps;
}

template <class Device>
any_processor<Device> filters_from(const generation_options& o) {
  const index_t at_least = o.num_beams > 1 ? std::max<index_t>(2, 1 + std::ssize(*o.eos_token_id)) : 1;
  any_processor<Device> steps = temperature(o.temperature.value_or(1));
  steps |= top_k(o.top_k.value_or(50), at_least);
  steps |= top_p(o.top_p.value_or(1), at_least);
  steps |= min_p(o.min_p.value_or(0), at_least);
  steps |= typical_p(o.typical_p.value_or(1), at_least);
  steps |= epsilon_cutoff(o.epsilon_cutoff.value_or(0), at_least);
  steps |= eta_cutoff(o.eta_cutoff.value_or(0), at_least);
  return steps;
}

/// The caller's options over the model's, checked, with the end tokens and the seed settled.
template <class Model>
generation_options resolve_options(const Model& model, const generation_options& asked) {
  generation_options all = laid_over(asked, defaults_of(model));
  check_ranges(all);
  refuse_idle_options(asked, all);
  if (asked.eos_token_id) require_known_ids("eos_token_id", *asked.eos_token_id, vocabulary_bound(model));
  if (!all.eos_token_id) all.eos_token_id = special_token_ids(model.special_tokens()).eos;
  if (!all.seed && samples(all)) all.seed = std::random_device{}();
  return all;
}

/// The processors that resolved options ask for. `own` goes after the constraints and before the filters of sampling.
template <known_device Device = cpu>
any_processor<Device> processors_from(const generation_options& resolved,
                                      std::type_identity_t<any_processor<Device>> own = {}) {
  any_processor<Device> steps = constraints_from<Device>(resolved);
  any_processor<Device> filters = filters_from<Device>(resolved);
  steps |= std::move(own);
  if (samples(resolved)) steps |= std::move(filters);
  if (resolved.renormalize_logits.value_or(false)) {
    steps |= [](const sequences<Device>& /*context*/, const scores<Device>& candidates) {
      const auto dense = candidates.dense();
      return where(dense == -infinity, dense, log_softmax<axis::vocab>(dense));
    };
  }
  return steps;
}

/// `Erased` is `any_selector` or `any_ranker`.
template <class Erased>
Erased selection_from(const generation_options& o) {
  if (!samples(o)) return greedy{};
  if (!o.torch_rng.value_or(false)) return sample{*o.seed};
  return torch_sample(*o.seed, std::max(o.num_beams.value_or(1), o.num_return_sequences.value_or(1)));
}

}  // namespace gradus::detail
