#pragma once

// What a call's options come to, beside a model's own.

#include <algorithm>
#include <span>
#include <vector>

#include <gradus/generation/model/erased.hpp>
#include <gradus/generation/options/merging.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail {

inline bool samples(const generation_options& o) { return o.do_sample.value_or(false) && o.temperature != 0.0; }

/// As in transformers, sampling and beams both come before it.
inline bool contrasts(const generation_options& o) {
  return o.penalty_alpha > 0 && o.top_k.value_or(50) > 1 && !o.do_sample.value_or(false) &&
         o.num_beams.value_or(1) == 1;
}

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

/// The caller's options over the model's, checked, with the end tokens and the seed settled.
generation_options resolve_options(const generation_options& asked, generation_options defaults,
                                   std::vector<token_id> end_tokens, index_t vocabulary_bound);

template <class Device>
generation_options resolve_options(const erased_model<Device>& model, const generation_options& asked) {
  return resolve_options(asked, model.default_options(), model.end_tokens(), model.traits.vocabulary_bound);
}

void check_input_lengths(const generation_options& o, std::span<const row_state> prompts);

/// Refuses rows that have reached `max_length` before their first step.
void check_room(const generation_options& o, std::span<const row_state> rows);

bool has_equal_prompts(std::span<const row_state> prompts);

/// The layers that `dola_layers` names in a model.
std::vector<index_t> early_layers(const layer_choice& choice, const model_traits& model);

/// DRY's settings. Its default breakers apply where there is a vocabulary.
dry_options dry_options_from(const generation_options& o, const vocabulary& pieces);

/// Scoring chooses no tokens, so it takes only `top_logprobs` and the options that say how the model runs.
void check_scoring_options(const generation_options& options);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/options/resolution.ipp>
#endif
