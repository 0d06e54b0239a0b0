#pragma once

// The loop of `generate`. It is made of public names alone, so a copy of it is a loop of your own that is as fast.

#include <type_traits>
#include <utility>

#include <gradus/generation/loop/dropping.hpp>
#include <gradus/generation/loop/unfinished.hpp>
#include <gradus/generation/options/plan.hpp>
#include <gradus/generation/speculation/speculating.hpp>

namespace gradus {

/// The model and the plan must outlive it.
template <class Model, class Device>
auto generation_step(const Model& model, generation_plan<Device>& plan) {
  const auto advance = [&](auto output, auto record) {
    const auto logits = scores_of(model, output);
    const auto next = plan.strategy(output.tokens, logits);
    record.add(next, logits);
    return std::pair{output_to_input(model, std::move(output), next), std::move(record)};
  };
  auto step = speculating(step_of<Device>(model, advance, plan.step), plan.strategy, plan.draft, plan.eos);
  return dropping_finished(with_static_shapes(std::move(step), plan.shapes), model, plan.strategy);
}

/// `generate`, compiled for this one type of model.
template <class Model, class Device>
generation_result run_generation(const Model& model, const sequences<Device>& prompts,
                                 const generation_options& options = {},
                                 const std::type_identity_t<generation_hooks<Device>>& hooks = {}) {
  auto plan = plan_generation(model, prompts, options, hooks);
  auto input = plan.start(model, prompts);
  generation_record record(plan.strategy, input.tokens, plan.record);
  decode(generation_step(model, plan), all_sequences_finished, std::move(input), record);
  return record.result();
}

}  // namespace gradus
