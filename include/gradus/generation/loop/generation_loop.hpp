#pragma once

// The step of `generate`. It is made of public names alone, so a copy of it is a step of your own that is as fast.

#include <utility>

#include <gradus/generation/loop/dropping.hpp>
#include <gradus/generation/loop/unfinished.hpp>
#include <gradus/generation/options/plan.hpp>
#include <gradus/generation/speculation/speculating.hpp>

namespace gradus {

/// The decoding step of `generate`, for `decode`. The model and the plan must outlive it.
template <class Model, class Device>
auto generation_step(const Model& model, generation_plan<Device>& plan) {
  const auto advance = [&](auto output, auto record) {
    const auto logits = scores_of(model, output);
    const auto next = plan.strategy(output.tokens, logits);
    record.add(next, logits);
    return std::pair{output_to_input(model, std::move(output), next), std::move(record)};
  };
  auto step = with_speculation(step_of<Device>(model, advance, plan.step), plan.strategy, plan.draft, plan.eos);
  return without_finished_rows(with_static_shapes(std::move(step), plan.shapes), model, plan.strategy);
}

}  // namespace gradus
