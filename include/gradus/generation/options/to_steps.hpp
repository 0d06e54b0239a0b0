#pragma once

// From options to the public steps that carry them out, in transformers' order.

#include <algorithm>
#include <utility>

#include <gradus/generation/hooks.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/steps/any_step.hpp>
#include <gradus/generation/steps/filters.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/generation/steps/restrictions.hpp>
#include <gradus/generation/steps/torch_sample.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

template <class Device>
any_processor<Device> constraints_from(const generation_options& o, const vocabulary& pieces) {
  const std::vector<token_id>& eos = *o.eos_token_id;
  any_processor<Device> steps;
  if (o.sequence_bias) steps |= sequence_bias(*o.sequence_bias);
  if (o.encoder_repetition_penalty) steps |= encoder_repetition_penalty(*o.encoder_repetition_penalty);
  if (o.repetition_penalty) steps |= repetition_penalty(*o.repetition_penalty);
  if (o.frequency_penalty) steps |= frequency_penalty(*o.frequency_penalty);
  if (o.presence_penalty) steps |= presence_penalty(*o.presence_penalty);
  if (o.dry_multiplier) steps |= dry_penalty(dry_options_from(o, pieces));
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
  if (o.top_n_sigma) steps |= top_n_sigma(*o.top_n_sigma, at_least);
  steps |= top_k(o.top_k.value_or(50), at_least);
  steps |= top_p(o.top_p.value_or(1), at_least);
  steps |= min_p(o.min_p.value_or(0), at_least);
  steps |= typical_p(o.typical_p.value_or(1), at_least);
  steps |= epsilon_cutoff(o.epsilon_cutoff.value_or(0), at_least);
  steps |= eta_cutoff(o.eta_cutoff.value_or(0), at_least);
  if (o.xtc_probability)
    steps |= exclude_top_choices(*o.xtc_probability, o.xtc_threshold.value_or(0.1), o.seed.value_or(0), at_least);
  return steps;
}

/// The processors that resolved options ask for, with those of the hooks before and after the filters of sampling.
template <class Device>
any_processor<Device> processors_from(const generation_options& resolved, const generation_hooks<Device>& hooks = {}) {
  any_processor<Device> steps = constraints_from<Device>(resolved, hooks.vocabulary);
  any_processor<Device> filters = filters_from<Device>(resolved);
  steps |= hooks.processor;
  if (samples(resolved)) steps |= std::move(filters);
  steps |= hooks.after_filters;
  if (resolved.renormalize_logits.value_or(false)) {
    steps |= [](const sequences<Device>& /*context*/, const scores<Device>& candidates) {
      const auto dense = candidates.dense();
      return where(dense == -infinity, dense, log_softmax<axis::vocab>(dense));
    };
  }
  return steps;
}

template <class Device>
any_stop<Device> stops_from(const model_traits& model, const generation_options& o,
                            const generation_hooks<Device>& hooks) {
  any_stop<Device> stop;
  if (!o.ignore_eos_token.value_or(false)) stop |= stop_at_eos(*o.eos_token_id);
  if (o.stop_strings && !o.stop_strings->empty()) stop |= stop_at_strings(*o.stop_strings, hooks.vocabulary);
  stop |= hooks.stop;
  stop |= stop_at_length(limit_of(o));
  if (o.max_iterations) stop |= stop_at_length({*o.max_iterations});
  stop |= stop_at_length({model.longest_row, true}, finish_reason::context);
  return stop;
}

/// `Erased` is `any_selector` or `any_ranker`.
template <class Erased>
Erased selection_from(const generation_options& o) {
  if (!samples(o)) return greedy{};
  if (!o.torch_rng.value_or(false)) return sample{*o.seed};
  return torch_sample(*o.seed, std::max(o.num_beams.value_or(1), o.num_return_sequences.value_or(1)));
}

GRADUS_COMPILED_FUNCTION(processors_from)

}  // namespace gradus::detail
