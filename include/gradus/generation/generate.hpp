#pragma once

#include <type_traits>
#include <utility>

#include <gradus/generation/loop/generation_loop.hpp>
#include <gradus/generation/model/adaptor.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

template <class Device>
generation_result generate_with(const erased_model<Device>& model, const sequences<Device>& prompts,
                                const generation_options& options, const generation_hooks<Device>& hooks) {
  auto plan = plan_generation(model, prompts, options, hooks);
  auto input = plan.start(model, prompts);
  generation_record record(plan.strategy, input.tokens, plan.record);
  decode(generation_step(model, plan), all_sequences_finished, std::move(input), record);
  return record.finish();
}

GRADUS_COMPILED_FUNCTION(generate_with)

}  // namespace detail

/// Checks options against a model, without generating. `generate` does so too, and checks more once it has the prompts
/// and hooks.
/// \throws invalid_argument if a value is out of its range, or an option would have no effect.
/// \throws limit_exceeded if a count is past its limit, such as 1024 beams.
template <class Model>
void check_options(const Model& model, const generation_options& options) {
  using namespace detail;
  generation_options resolved = resolve_options(options, defaults_of(model),
                                                special_token_ids(model.special_tokens()).eos, vocabulary_bound(model));
  resolved.dry_sequence_breakers.reset();  // They need the hooks' vocabulary.
  processors_from<device_of_model<Model>>(resolved);
}

/// Generates tokens after each prompt: those that transformers' `generate` would for that prompt alone.
/// \throws invalid_argument if a prompt is empty or leaves no room within `max_length`, or an option is out of its
/// range or would have no effect.
/// \throws limit_exceeded if a prompt is past `max_input_length` or the model's positions, or a count is past its
/// limit.
/// \throws out_of_range if a token id is outside the vocabulary.
/// \throws invalid_scores if a row's scores hold a NaN, or leave no token to choose.
/// \throws unsupported if the model lacks what an option or a hook needs.
template <class Model, class Device = detail::device_of_model<Model>>
generation_result generate(const Model& model, const sequences<Device>& prompts, const generation_options& options = {},
                           const std::type_identity_t<generation_hooks<Device>>& hooks = {}) {
  if constexpr (language_model<Model, Device>) {
    static_assert(sizeof(detail::row_changes_mistake<input_of<Model, Device>>));
    return detail::generate_with(detail::erased_as<Model, Device>(model), prompts, options, hooks);
  } else {
    static_assert(sizeof(not_a_model<Model>));
    return {};
  }
}

}  // namespace gradus
