#pragma once

// What a call's options come to, beside a model's own.

#include <algorithm>
#include <vector>

#include <gradus/generation/model/erased.hpp>
#include <gradus/generation/options/merging.hpp>

namespace gradus::detail {

inline bool samples(const generation_options& o) { return o.do_sample.value_or(false) && o.temperature != 0.0; }

/// Whether the host may queue steps without waiting for them. Its clock would then say nothing of the device's time.
inline bool runs_ahead(const generation_options& o) { return o.ignore_eos.value_or(false) && !o.max_time; }

inline length_limit limit_of(const generation_options& o) {
  if (o.max_length && !o.max_new_tokens) return {*o.max_length, true};
  return {o.max_new_tokens.value_or(128), false};
}

/// The most tokens that a row may still get, when it has `length` and of those has generated `generated`.
inline index_t tokens_left(const model_traits& model, const generation_options& o, index_t length, index_t generated) {
  const length_limit limit = limit_of(o);
  return std::min({limit.count - (limit.includes_prompt ? length : generated),
                   o.max_iterations.value_or(no_limit) - generated, model.longest_row - length});
}

inline cache_format cache_format_of(const generation_options& o) {
  return o.kv_cache_fp8 == true ? cache_format::fp8 : o.kv_cache_f16 == true ? cache_format::f16 : cache_format::f32;
}

template <class Device>
erased_input<Device> start_with(const erased_model<Device>& model, const sequences<Device>& prompts,
                                const generation_options& options, cache_options cache = {}) {
  require_tokens(prompts);
  for (index_t row = 0; options.max_input_length && row < prompts.size(); ++row) {
    if (prompts.length(row) <= *options.max_input_length) continue;
    fail(failure_code::limit_exceeded, "max_input_length: prompt ", row, " has ", prompts.length(row),
         " tokens, which is more than ", *options.max_input_length);
  }
  cache.format = cache_format_of(options);
  return model.start(prompts, cache);
}

/// The caller's options over the model's, checked, with the end tokens and the seed settled.
generation_options resolve_options(const generation_options& asked, generation_options defaults,
                                   std::vector<token_id> end_tokens, index_t vocabulary_bound);

template <class Device>
generation_options resolve_options(const erased_model<Device>& model, const generation_options& asked) {
  return resolve_options(asked, model.default_options(), model.end_tokens(), model.traits.vocabulary_bound);
}

/// Scoring chooses no tokens, so it takes only the options that say how the model runs.
void check_scoring_options(const generation_options& options);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/options/resolution.ipp>
#endif
