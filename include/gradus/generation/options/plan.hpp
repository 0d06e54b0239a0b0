#pragma once

// From options and hooks to the parts of a loop.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/loop/static_shapes.hpp>
#include <gradus/generation/options/to_steps.hpp>
#include <gradus/generation/steps/dola.hpp>
#include <gradus/generation/strategies/contrastive_search.hpp>
#include <gradus/generation/strategies/group_beam_search.hpp>
#include <gradus/generation/strategies/token_by_token.hpp>

namespace gradus {

/// The parts of the loop that one call's options and hooks come to.
template <known_device Device = cpu>
struct generation_plan {
  generation_options options;     ///< The caller's over the model's, with the end tokens and the seed settled.
  any_strategy<Device> strategy;  ///< Chooses the tokens.
  step_options step;              ///< For `step_of`.
  record_options record;          ///< For the record.
  std::optional<static_shape_options> shapes;  ///< Set if the step should keep static shapes.
  any_drafter<Device> draft;                   ///< For `with_speculation`. It may be empty.
  std::vector<token_id> eos;                   ///< The tokens that end a row.
  std::vector<prompt_payload> payloads{};      ///< Those of the hooks.

  /// Checks the prompts against the options, and starts the model. `cache` gives the limit and the counter of its
  /// cache.
  /// \throws invalid_argument if a prompt is empty or leaves no room within `max_length`, or both the prompts and the
  /// hooks have payloads.
  /// \throws limit_exceeded if one is past `max_input_length`.
  /// \throws unsupported if the model has no cache of the options' format.
  template <class Model>
  [[nodiscard]] input_of<Model, Device> start(const Model& model, const sequences<Device>& prompts,
                                              cache_options cache = {}) const {
    using namespace detail;
    require_tokens(prompts);
    if (!payloads.empty() && prompts.has_payloads())
      fail(failure_code::invalid_argument, "payloads: the hooks give some, but the prompts have their own");
    check_input_lengths(options, states_of(prompts));
    cache.format = cache_format_of(options);
    auto input = start_with_cache(model, payloads.empty() ? prompts : prompts.with_payloads(payloads), cache);
    check_room(options, states_of(input.tokens));
    if (options.distinct_seeds.value_or(false)) core_of(input.tokens).offset_seeds();
    return input;
  }
};

namespace detail {

template <class Device>
any_strategy<Device> beams_from(const generation_options& o, strategy_steps<Device> steps, token_id pad) {
  beam_options<Device> beams{.num_beams = *o.num_beams,
                             .num_return_sequences = o.num_return_sequences.value_or(1),
                             .eos_count = std::ssize(*o.eos_token_id),
                             .length_penalty = o.length_penalty.value_or(1),
                             .early_stopping = o.early_stopping.value_or(early_stopping::heuristic),
                             .limit = limit_of(o),
                             .processor = std::move(steps.processor),
                             .stop = std::move(steps.stop),
                             .ranker = selection_from<any_ranker<Device>>(o)};
  if (o.num_beam_groups.value_or(1) == 1) return beam_search<Device>(std::move(beams));
  return group_beam_search<Device>(std::move(beams), {*o.num_beam_groups, *o.diversity_penalty, pad});
}

inline bool uses_dola(const generation_options& o) {
  const bool has_layers =
      o.dola_layers && (o.dola_layers->part != layer_choice::listed || !o.dola_layers->layers.empty());
  return has_layers && o.num_beams.value_or(1) == 1 && !contrasts(o);
}

template <class Device>
any_strategy<Device> strategy_from(const model_traits& model, token_id pad, const generation_options& o,
                                   const generation_hooks<Device>& hooks) {
  const bool beams = o.num_beams > 1;
  const char* const search = beams ? "num_beams above 1" : contrasts(o) ? "penalty_alpha" : nullptr;
  if (hooks.selector && search != nullptr)
    fail(failure_code::invalid_argument, "selector: has no effect with ", search);
  if (hooks.strategy && (search != nullptr || o.num_return_sequences > 1))
    fail(failure_code::invalid_argument, "strategy: does not go with ",
         search != nullptr ? search : "num_return_sequences");

  strategy_steps<Device> steps{.selector = hooks.selector ? *hooks.selector : selection_from<any_selector<Device>>(o),
                               .stop = stops_from(model, o, hooks),
                               .position_limit = model.position_limit,
                               .has_filters = samples(o)};
  if (uses_dola(o)) steps.processor |= dola(early_layers(*o.dola_layers, model));
  steps.processor |= processors_from<Device>(o, hooks);
  if (hooks.strategy) return hooks.strategy(std::move(steps));
  if (beams) return beams_from(o, std::move(steps), pad);
  if (contrasts(o)) return contrastive_search<Device>(std::move(steps), o.top_k.value_or(50), *o.penalty_alpha);
  return token_by_token<Device>(std::move(steps), o.num_return_sequences.value_or(1));
}

/// Whether the steps and the strategy are the library's, and keep their number of rows.
template <class Device>
bool has_plain_steps(const generation_options& o, const generation_hooks<Device>& hooks) {
  return hooks.processor.empty() && hooks.after_filters.empty() && !hooks.selector && hooks.stop.empty() &&
         !hooks.strategy && o.num_beam_groups.value_or(1) == 1 && !contrasts(o);
}

/// Whether they also need nothing from the host between one step and the next.
template <class Device>
bool steps_stay_on_device(const generation_options& o, const generation_hooks<Device>& hooks) {
  return has_plain_steps(o, hooks) && !hooks.draft && (!o.stop_strings || o.stop_strings->empty()) &&
         !(samples(o) && o.torch_rng.value_or(false));
}

/// Beams and `ignore_eos` spare a device its waits only in a batch that keeps its rows, so they get one unasked.
template <class Device>
std::optional<static_shape_options> shapes_from(const model_traits& model, const generation_options& o,
                                                const generation_hooks<Device>& hooks) {
  const bool runs_ahead = o.ignore_eos.value_or(false) && !o.max_time;
  if (!o.static_shapes && model.keeps_static_shapes && !std::same_as<Device, cpu> && (o.num_beams > 1 || runs_ahead) &&
      has_plain_steps(o, hooks) && !hooks.draft && o.use_cache.value_or(true))
    return static_shape_options{runs_ahead ? 4096 : 64, graph_scope::none};
  if (!o.static_shapes.value_or(false)) return std::nullopt;

  if (hooks.draft) fail(failure_code::invalid_argument, "static_shapes: a drafter's guesses have no fixed length");
  const bool needs_host = !steps_stay_on_device(o, hooks);
  const bool reuses = o.reuse_cache.value_or(false);
  return static_shape_options{reuses ? widest_bucket : o.bucket_width.value_or(widest_bucket),
                              !o.use_graphs.value_or(true) ? graph_scope::none
                              : needs_host                 ? graph_scope::model
                                                           : graph_scope::whole_step,
                              !o.limit_graphs.value_or(false), reuses};
}

template <class Device>
generation_plan<Device> plan_resolved(const model_traits& model, token_id pad, const generation_options& o,
                                      const generation_hooks<Device>& hooks) {
  const length_limit limit = limit_of(o);
  return {.options = o,
          .strategy = strategy_from(model, pad, o, hooks),
          .step = {.hidden = hooks.hidden | hidden_request{.hidden_states = uses_dola(o)},
                   .threads = o.threads.value_or(0),
                   .use_cache = o.use_cache.value_or(true),
                   .trim_logits = o.trim_logits.value_or(true)},
          .record = {.on_token = hooks.on_token,
                     .top_logprobs = o.top_logprobs.value_or(0),
                     .cancel = hooks.cancel,
                     .max_time = o.max_time,
                     .seed = samples(o) ? o.seed : std::nullopt,
                     .new_tokens_bound =
                         std::min(limit.includes_prompt ? no_limit : limit.count, o.max_iterations.value_or(no_limit)),
                     .length_bound = std::min(limit.includes_prompt ? limit.count : no_limit, model.longest_row),
                     .runs_ahead = o.ignore_eos.value_or(false)},
          .shapes = shapes_from(model, o, hooks),
          .draft = hooks.draft,
          .eos = o.ignore_eos_token.value_or(false) ? std::vector<token_id>() : *o.eos_token_id,
          .payloads = hooks.payloads};
}

GRADUS_COMPILED_FUNCTION(plan_resolved)

}  // namespace detail

/// Turns options and hooks into the parts of a loop, as `generate` does first.
/// \throws invalid_argument if a value is out of its range, or an option or a hook would have no effect.
/// \throws limit_exceeded if a count is past its limit, such as 1024 beams.
/// \throws unsupported if `dola_layers` does not suit the model.
template <class Model, class Device>
generation_plan<Device> plan_generation(const Model& model, const sequences<Device>& prompts,
                                        const generation_options& options,
                                        const std::type_identity_t<generation_hooks<Device>>& hooks = {}) {
  using namespace detail;
  const model_traits traits = traits_of<Device>(model);
  const special_token_ids& special = model.special_tokens();
  generation_options resolved = resolve_options(options, defaults_of(model), special.eos, traits.vocabulary_bound);
  if (!options.seed && !resolved.distinct_seeds)
    resolved.distinct_seeds = samples(resolved) && has_equal_prompts(states_of(prompts));
  return plan_resolved(traits, special.pad, resolved, hooks);
}

}  // namespace gradus
