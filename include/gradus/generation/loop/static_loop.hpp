#pragma once

// The steps of `generate` with static shapes. Room is reserved for a bucket of steps at a time. Within it every step
// launches the same kernels on the same addresses, and finds its position on the device, so one recording serves all.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <gradus/generation/strategies/static_strategies.hpp>
#include <gradus/generation/strategies/token_log.hpp>

namespace gradus::detail {

/// How a call divides its steps, and how much of a step it records.
struct static_plan {
  enum class recording { nothing, model, step };

  index_t bucket_width;
  recording records;
  bool records_prompt;
  bool waits;  ///< For each step, to learn whether all rows have ended.

  template <class Device>
  static static_plan of(const generation_options& o, const generation_hooks<Device>& hooks) {
    constexpr bool queues = !std::same_as<Device, cpu>;
    const bool waits = !queues || !runs_ahead(o);
    if (!o.static_shapes.value_or(false)) return {waits ? 64 : 4096, recording::nothing, false, waits};

    const bool graphs = queues && o.use_graphs.value_or(true);
    const bool needs_host = has_own_steps(hooks) || (o.stop_strings && !o.stop_strings->empty()) ||
                            (samples(o) && o.torch_rng.value_or(false));
    return {o.reuse_cache.value_or(false) ? widest_bucket : o.bucket_width.value_or(widest_bucket),
            !graphs      ? recording::nothing
            : needs_host ? recording::model
                         : recording::step,
            graphs && !o.limit_graphs.value_or(false), waits};
  }
};

/// The model, the input and the options must outlive it.
template <class Device>
class static_loop {
 public:
  static_loop(const erased_model<Device>& model, erased_input<Device>& input, const generation_options& options,
              const generation_hooks<Device>& hooks)
      : model_(model),
        input_(input),
        options_(options),
        plan_(static_plan::of(options, hooks)),
        strategy_(static_strategy_from(input.tokens, options, hooks, row_stops_from(model.traits, options, hooks))),
        steps_left_(most_steps()),
        log_(Device::id, input.tokens.size() * strategy_->logged, plan_.waits ? 1 : std::min(steps_left_, log_depth)) {}

  [[nodiscard]] bool done() const noexcept { return strategy_->done(); }
  [[nodiscard]] index_t graphs() const noexcept { return graphs_; }

  /// Reads the prompts, in their own shapes, and gives each its rows.
  void first_step(const forward_options& how) {
    const auto read_prompts = [&] { logits_.emplace(model_.read(input_, how)); };
    plan_.records_prompt ? record(read_prompts)->replay() : read_prompts();
    if (strategy_->copies > 1) {
      const std::vector<index_t> parents = repeated_rows(input_.tokens.size(), strategy_->copies);
      model_.reorder(input_, parents);
      input_.tokens.renumber();
      logits_.emplace(index_select<axis::batch>(logits_->dense(), batch_of<index_t, Device, index_t>(parents)));
    }
    // All rows of a prompt have the same past as yet.
    strategy_->choose(input_.tokens, *logits_, log_.view(), [](const std::int32_t* /*parents*/) {});
    end_step();
  }

  void next_step() {
    if (graph_) {
      graph_->replay();
    } else {
      logits_.reset();
      logits_.emplace(model_.read(input_, {}));
    }
    plan_.records == static_plan::recording::step ? core_of(input_.tokens).count_appended(1) : choose();
    --steps_in_bucket_;
    end_step();
  }

  /// Comes between steps. It opens a bucket if the last one is used up, and records its step.
  void make_room() {
    if (steps_in_bucket_ == 0) open_bucket();
    // A step of the caller's that keeps a copy of the rows makes them move.
    if (plan_.records == static_plan::recording::nothing || (graph_ && recorded_rows_ == view_of(input_.tokens)))
      return;
    graph_.reset();
    logits_.reset();
    recorded_rows_ = view_of(input_.tokens);
    graph_ = record([&] {
      logits_.emplace(model_.read(input_, {}));
      if (plan_.records != static_plan::recording::step) return;
      choose();
      core_of(input_.tokens).count_appended(-1);
    });
  }

  /// Ends every row that has not ended by itself.
  void finish(finish_reason reason) {
    read_log();
    strategy_->finish(reason);
  }

  /// Leaves the input as a loop without static shapes would. After beams only the device knows the cache, so the rows
  /// go.
  sequence_lists take() {
    graph_.reset();
    logits_.reset();
    if (std::exchange(reserved_, false)) model_.release(input_);
    if (options_.num_beams > 1) model_.reorder(input_, {});
    return strategy_->take();
  }

 private:
  static constexpr index_t log_depth = 4096;

  [[nodiscard]] index_t most_steps() const {
    index_t steps = 1;
    for (const row_state& row : states_of(input_.tokens)) {
      steps = std::max(steps, tokens_left(model_.traits, options_, row.length, row.generated()));
    }
    return steps;
  }

  void choose() {
    strategy_->choose(input_.tokens, *logits_, log_.view(),
                      [&](const std::int32_t* parents) { model_.follow(input_, parents); });
  }

  std::unique_ptr<graph> record(const std::function<void()>& body) {
    ++graphs_;
    return std::make_unique<graph>(Device::id, body);
  }

  /// A bucket ends where the longest row is a multiple of its width.
  void open_bucket() {
    graph_.reset();
    const index_t longest = core_of(input_.tokens).longest();
    steps_in_bucket_ = std::min(round_up(longest, plan_.bucket_width) - longest + 1, steps_left_);
    core_of(input_.tokens).reserve(steps_in_bucket_);
    model_.reserve(input_, {.steps = steps_in_bucket_,
                            .limit = model_.traits.position_limit.value_or(no_limit),
                            .reread = !options_.use_cache.value_or(true),
                            .retain = options_.reuse_cache.value_or(false)});
    reserved_ = true;
  }

  void end_step() {
    log_.count_step();
    if (--steps_left_ == 0 || log_.full()) read_log();
  }

  void read_log() {
    log_.read([&](std::span<const logged_token> step) { strategy_->read(step); });
  }

  const erased_model<Device>& model_;
  erased_input<Device>& input_;
  const generation_options& options_;
  static_plan plan_;
  std::unique_ptr<static_strategy<Device>> strategy_;
  index_t steps_left_;
  token_log log_;
  index_t steps_in_bucket_ = 0;
  bool reserved_ = false;
  std::optional<scores<Device>> logits_;
  std::unique_ptr<graph> graph_;
  context_view recorded_rows_{};
  index_t graphs_ = 0;
};

}  // namespace gradus::detail
