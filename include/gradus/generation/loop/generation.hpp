#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/loop/generation_loop.hpp>
#include <gradus/generation/loop/prefix_cache.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// The step of `generate` with its two states, for callers that take one step at a time or start from a kept prefix.
/// The model must outlive it.
template <class Device>
class generation {
 public:
  generation(const erased_model<Device>& model, const sequences<Device>& prompts, generation_plan<Device> plan,
             const cache_options& cache = {});
  generation(const erased_model<Device>& model, const sequences<Device>& prompts, const generation_options& resolved,
             const generation_hooks<Device>& hooks);
  generation(const generation&) = delete;
  generation& operator=(const generation&) = delete;
  ~generation();

  [[nodiscard]] const generation_plan<Device>& plan() const noexcept { return plan_; }
  [[nodiscard]] erased_input<Device>& input() noexcept { return input_; }
  [[nodiscard]] bool done() const { return record_.done(); }
  [[nodiscard]] bool has_stepped() const { return core_of(record_)->statistics.iterations > 0; }
  [[nodiscard]] hidden_request hidden() const { return plan_.step.hidden | core_of(record_)->traits.hidden; }

  void step();

  /// A step without its call of the model, which the caller makes on `input()` between these two.
  [[nodiscard]] forward_options prepare();
  void finish(const logit_tensor<Device>& logits);

  /// What is left of `finish` if that was a piece of a `lockstep`, once this has finished.
  void take_delivery();

  /// Whether the first step may start from a state that has read some of the prompt.
  [[nodiscard]] bool may_resume() const;
  void resume(typename prefix_cache<Device>::loan loan);

  /// What the model has read of the first row, cut to a multiple of `granule`.
  [[nodiscard]] std::optional<prefix<Device>> prefix_to_keep(index_t granule = 1) const;

  [[nodiscard]] generation_result result();

 private:
  const erased_model<Device>& model_;
  generation_plan<Device> plan_;
  erased_input<Device> input_;
  generation_record<Device> record_;
  decltype(generation_step(model_, plan_)) step_;
};

template <class Device>
generation<Device>::generation(const erased_model<Device>& model, const sequences<Device>& prompts,
                               generation_plan<Device> plan, const cache_options& cache)
    : model_(model),
      plan_(std::move(plan)),
      input_(plan_.start(model, prompts, cache)),
      record_(plan_.strategy, input_.tokens, plan_.record),
      step_(generation_step(model, plan_)) {}

template <class Device>
generation<Device>::generation(const erased_model<Device>& model, const sequences<Device>& prompts,
                               const generation_options& resolved, const generation_hooks<Device>& hooks)
    : generation(model, prompts, plan_resolved(model.traits, model.special_tokens().pad, resolved, hooks)) {}

template <class Device>
generation<Device>::~generation() = default;

template <class Device>
void generation<Device>::step() {
  input_ = step_(std::move(input_), record_).first;
}

template <class Device>
forward_options generation<Device>::prepare() {
  return step_.prepare(input_, record_);
}

template <class Device>
void generation<Device>::finish(const logit_tensor<Device>& logits) {
  input_ = step_
               .finish(typename erased_model<Device>::output{logits, std::move(input_.tokens), std::move(input_.state)},
                       record_)
               .first;
}

template <class Device>
void generation<Device>::take_delivery() {
  core_of(record_)->take_delivery();
  const auto no_step = [](auto input, auto record) { return std::pair{std::move(input), std::move(record)}; };
  input_ = without_finished_rows(no_step, model_, plan_.strategy)(std::move(input_), record_).first;
}

template <class Device>
bool generation<Device>::may_resume() const {
  return model_.traits.resumes && !model_.traits.has_encoder && plan_.step.use_cache && plan_.step.trim_logits &&
         !hidden().whole_prompt && !input_.tokens.has_payloads();
}

template <class Device>
void generation<Device>::resume(typename prefix_cache<Device>::loan loan) {
  if (loan.state) input_.state.held = std::move(loan.state);
  core_of(record_)->statistics.tokens_reused = loan.length;
}

/// The model has read all of a row but its last token. A step that was cancelled has left no rows.
template <class Device>
std::optional<prefix<Device>> generation<Device>::prefix_to_keep(index_t granule) const {
  if (!model_.traits.resumes || model_.traits.has_encoder || !has_stepped() || input_.tokens.size() == 0 ||
      input_.tokens.has_payloads() || input_.state.held->reserved())
    return std::nullopt;
  const index_t most = (input_.tokens.length(0) - 1) / granule * granule;
  auto [length, state] = most > 0 ? input_.state.held->prefix(most) : state_prefix<Device>();
  if (length == 0) return std::nullopt;
  const auto& rows = host_rows(input_.tokens);
  const auto tokens = rows[0].tokens.first(length);
  const cache_format format = cache_format_of(plan_.options);
  return prefix<Device>{{tokens.begin(), tokens.end()}, format, model_.cache_bytes(length, format), std::move(state)};
}

template <class Device>
generation_result generation<Device>::result() {
  return record_.finish();
}

GRADUS_COMPILED_CLASS(generation)

/// `generate` for one prompt, from the row that the last such call has left in `cache`.
template <class Device>
generation_result generate_resuming(const erased_model<Device>& model, const std::vector<token_id>& ids,
                                    const generation_options& options, const generation_hooks<Device>& hooks,
                                    prefix_cache<Device>& cache) {
  generation<Device> call(model, sequences<Device>{ids}, resolve_options(model, options), hooks);
  if (call.may_resume()) call.resume(cache.borrow(ids, cache_format_of(call.plan().options)));
  while (!call.done()) call.step();
  if (auto kept = call.prefix_to_keep()) cache.add(std::move(*kept));
  cache.trim(1);
  return call.result();
}

}  // namespace gradus::detail
