#pragma once

#include <concepts>
#include <optional>
#include <span>

#include <gradus/generation/model/queries.hpp>
#include <gradus/types/cache_options.hpp>

namespace gradus::detail {

/// A model that says how much memory its cache takes.
template <class Model>
concept measured_model = requires(const Model& model, index_t length, cache_format format) {
  { model.cache_bytes(length, format) } -> std::convertible_to<index_t>;
};

template <class Model, class Device>
concept joins_hidden_states = requires(const Model& model, std::span<const joint_call<input_of<Model, Device>>> calls) {
  model.read_together(calls, forward_options{});
};

/// What a model says of itself, and which of the optional abilities it has.
struct model_traits {
  std::optional<index_t> position_limit;
  index_t longest_row;
  index_t vocabulary_bound;
  index_t layers = 0;  ///< 0 if the model does not say.
  bool ties_embeddings = false;
  bool has_encoder;
  bool reads_many_positions;   ///< `multi_position_model`
  bool verifies_guesses;       ///< `verifying_model`
  bool reads_together;         ///< `batching_model`
  bool reads_hidden_together;  ///< `joins_hidden_states`
  bool measures_cache;         ///< `measured_model`
  bool resumes;                ///< `resumable_state`
  bool keeps_static_shapes;    ///< `static_shape_support`
};

template <class Device>
class erased_model;

template <class Device, class Model>
model_traits traits_of(const Model& model) {
  if constexpr (std::derived_from<Model, erased_model<Device>>) {
    return model.traits;
  } else {
    using state = decltype(input_of<Model, Device>::state);
    model_traits traits{.position_limit = position_limit(model),
                        .longest_row = longest_row(model),
                        .vocabulary_bound = vocabulary_bound(model),
                        .has_encoder = has_encoder(model),
                        .reads_many_positions = multi_position_model<Model, Device>,
                        .verifies_guesses = verifying_model<Model, Device>,
                        .reads_together = batching_model<Model, Device>,
                        .reads_hidden_together = joins_hidden_states<Model, Device>,
                        .measures_cache = measured_model<Model>,
                        .resumes = resumable_state<state>,
                        .keeps_static_shapes = static_shape_support<state>::supported};
    if constexpr (requires { traits.layers = model.config().layers; }) traits.layers = model.config().layers;
    if constexpr (requires { model.config().tie_word_embeddings; })
      traits.ties_embeddings = model.config().tie_word_embeddings;
    if constexpr (requires { model.config().length_scaling->rereads; }) {
      // Only the host knows the lengths that rope scales by, and a prefix may have been turned for another prompt's.
      const auto scaling = model.config().length_scaling;
      traits.keeps_static_shapes = traits.keeps_static_shapes && !scaling;
      traits.resumes = traits.resumes && (!scaling || scaling->rereads);
    }
    return traits;
  }
}

template <class Model, class Device>
input_of<Model, Device> start_with_cache(const Model& model, const sequences<Device>& prompts,
                                         const cache_options& cache) {
  if constexpr (requires { model.start(prompts, cache); }) {
    input_of<Model, Device> input = model.start(prompts, cache);
    if constexpr (!reorderable<decltype(input.state)> || !truncatable<decltype(input.state)>)
      core_of(input.tokens).cache = std::make_shared<const cache_options>(cache);
    return input;
  } else {
    if (cache.format != cache_format::f32)
      fail(failure_code::unsupported, "kv_cache_fp8, kv_cache_f16: the model has no such cache");
    return model.start(prompts);
  }
}

}  // namespace gradus::detail
