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
  return run_generation(model, prompts, options, hooks);
}

GRADUS_COMPILED_FUNCTION(generate_with)

}  // namespace detail

/// Refuses a value out of its range, and an option that would have no effect. `generate` does so too, and checks more
/// once it has the prompts and hooks.
template <class Model>
void check_options(const Model& model, const generation_options& options) {
  using namespace detail;
  generation_options resolved = resolve_options(options, defaults_of(model),
                                                special_token_ids(model.special_tokens()).eos, vocabulary_bound(model));
  resolved.dry_sequence_breakers.reset();  // They need the hooks' vocabulary.
  processors_from<device_of_model<Model>>(resolved);
}

/// Generates for each prompt what transformers' `generate` would for that prompt alone.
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
