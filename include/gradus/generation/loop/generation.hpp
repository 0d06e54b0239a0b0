#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/loop/static_loop.hpp>

namespace gradus::detail {

/// One call of `generate`, a step at a time, so that a server can interleave many. The model must outlive it.
template <class Device>
class generation {
 public:
  /// `cache` gives the limit and the counter of the model's cache. Its format comes from the options.
  generation(const erased_model<Device>& model, const sequences<Device>& prompts, generation_options resolved,
             generation_hooks<Device> hooks, const cache_options& cache = {});
  generation(const generation&) = delete;
  generation& operator=(const generation&) = delete;
  ~generation();

  /// With one prompt and one sequence, it is left as it was after the last token, unless the call was cancelled.
  [[nodiscard]] erased_input<Device>& input() noexcept { return input_; }
  [[nodiscard]] const generation_options& options() const noexcept { return options_; }
  [[nodiscard]] bool done() const noexcept {
    return with_strategy(*this, [](const auto& strategy) { return strategy.done(); });
  }

  generation_result run();

  /// `prepare`, one call of the model, and `advance`. With static shapes, this is the only way to go on.
  void step();

  /// Readies `input()` for the model, and says how to call it.
  [[nodiscard]] forward_options prepare();

  /// Goes on from the logits that the model gave for `input()`, whose state is now the model's new one.
  void advance(const typename erased_model<Device>::logits& logits);

  /// Ends every row now.
  void cancel();

  /// The result, once `done()`.
  [[nodiscard]] generation_result take();

 private:
  using clock = std::chrono::steady_clock;

  static auto with_strategy(auto& self, const auto& visit) {
    if (self.static_loop_) return visit(*self.static_loop_);
    return self.beams_ ? visit(*self.beams_) : visit(*self.tokens_);
  }

  /// Beams and `ignore_eos` spare a device its waits only in a batch that keeps its rows, so they get one unasked.
  [[nodiscard]] bool stays_on_the_device() const {
    return model_.traits.keeps_static_shapes && !std::same_as<Device, cpu> && (beams_ || runs_ahead(options_)) &&
           !hooks_.draft && !has_own_steps(hooks_) && options_.use_cache.value_or(true) && statistics_.iterations == 0;
  }

  void use_static_shapes();

  void static_step();

  /// A call of the model that is cancelled midway ends every row.
  bool runs_uncancelled(const auto& call) {
    try {
      call();
      return true;
    } catch (const failure& error) {
      if (error.code() != failure_code::cancelled) throw;
    }
    cancel();
    return false;
  }

  [[nodiscard]] index_t room_in(const row_state& row) const {
    return tokens_left(model_.traits, options_, row.length, row.generated());
  }

  [[nodiscard]] std::span<const token_id> ending_tokens() const {
    return options_.ignore_eos_token.value_or(false) ? std::span<const token_id>() : *options_.eos_token_id;
  }

  /// With `ignore_eos`, the device is waited for only when the host knows by itself that a row has ended.
  [[nodiscard]] bool must_read(const sequences<Device>& context) const {
    if (std::same_as<Device, cpu> || !runs_ahead(options_) || hooks_.draft ||
        elapsed() >= options_.max_time.value_or(HUGE_VAL))
      return true;
    const auto rows = states_of(context);
    return std::any_of(rows.begin(), rows.end(), [&](const row_state& row) { return room_in(row) <= 0; });
  }

  [[nodiscard]] double elapsed() const { return std::chrono::duration<double>(clock::now() - begun_).count(); }

  const erased_model<Device>& model_;
  generation_options options_;
  generation_hooks<Device> hooks_;
  clock::time_point begun_ = clock::now();
  erased_input<Device> input_;
  std::optional<token_strategy<Device>> tokens_;
  std::optional<beam_strategy<Device>> beams_;
  std::optional<static_loop<Device>> static_loop_;  ///< If there is one, it stands in for both.
  std::vector<token_id> guess_;                     ///< What `prepare` appended to the input, for `advance` to check.
  generation_statistics statistics_;
};

template <class Device>
generation<Device>::generation(const erased_model<Device>& model, const sequences<Device>& prompts,
                               generation_options resolved, generation_hooks<Device> hooks, const cache_options& cache)
    : model_(model),
      options_(std::move(resolved)),
      hooks_(std::move(hooks)),
      input_(start_with(model, prompts, options_, cache)) {
  for (const row_state& row : states_of(input_.tokens)) {
    statistics_.tokens_in += row.prompt_length;
    if (const length_limit limit = limit_of(options_); limit.includes_prompt && row.length >= limit.count) {
      fail(failure_code::invalid_argument, "max_length: prompt ", row.prompt, " has ", row.length,
           " tokens, which leaves no room within ", limit.count);
    }
  }
  if (options_.static_shapes.value_or(false)) {
    use_static_shapes();
  } else if (options_.num_beams > 1) {
    beams_.emplace(input_.tokens, options_, hooks_, stops_from(model_.traits, options_, hooks_));
  } else {
    tokens_.emplace(input_.tokens, options_, hooks_, stops_from(model_.traits, options_, hooks_));
  }
}

template <class Device>
generation<Device>::~generation() = default;

template <class Device>
generation_result generation<Device>::run() {
  const fault_scope faults(Device::id);
  const thread_count threads(options_.threads.value_or(0));
  if (!static_loop_ && stays_on_the_device()) use_static_shapes();
  while (!done()) step();
  return take();
}

template <class Device>
void generation<Device>::step() {
  if (hooks_.cancel.stop_requested()) return cancel();
  if (static_loop_) return static_step();
  const forward_options how = prepare();
  typename erased_model<Device>::logits logits;
  if (runs_uncancelled([&] { logits = model_.read(input_, how); })) advance(logits);
}

template <class Device>
forward_options generation<Device>::prepare() {
  forward_options how{.cancel = hooks_.cancel};
  if (!options_.use_cache.value_or(true)) model_.rewind(input_, std::vector<index_t>(input_.tokens.size()));
  if (hooks_.draft && model_.traits.verifies_guesses && tokens_ && tokens_->selector() != nullptr &&
      input_.tokens.size() == 1) {
    const draft_request<Device> request{input_.tokens, *tokens_->selector(), ending_tokens(),
                                        room_in(states_of(input_.tokens).front()) - 1};
    guess_ = propose(model_.traits, input_.tokens, hooks_.draft, request);
    how.positions += std::ssize(guess_);
  }
  if (!options_.trim_logits.value_or(true) && statistics_.iterations == 0) {
    how.positions = no_limit;
    for (const row_state& row : states_of(input_.tokens)) how.positions = std::min<index_t>(how.positions, row.length);
  }
  return how;
}

template <class Device>
void generation<Device>::advance(const typename erased_model<Device>::logits& logits) {
  const auto choose = [&](const scores<Device>& next) {
    tokens_->advance(model_, input_, next, [&](const sequences<Device>& context) { return must_read(context); });
    return !done();
  };
  if (beams_) {
    beams_->advance(model_, input_, scores<Device>(logits));
  } else if (guess_.empty()) {
    choose(logits);
  } else {
    const auto by_position = wrap_checked<logit_tensor<Device>>("speculation", array_of(logits));
    statistics_.tokens_drafted += std::ssize(guess_);
    statistics_.tokens_accepted += verify(model_, input_, std::exchange(guess_, {}), by_position, choose);
  }
  if (++statistics_.iterations == 1) statistics_.time_to_first_token = elapsed();
}

template <class Device>
void generation<Device>::cancel() {
  with_strategy(*this, [](auto& strategy) { strategy.finish(finish_reason::cancelled); });
}

template <class Device>
generation_result generation<Device>::take() {
  sequence_lists lists = with_strategy(*this, [](auto& strategy) { return strategy.take(); });
  for (const auto& of_prompt : lists) {
    for (const generated_sequence& sequence : of_prompt) statistics_.tokens_out += std::ssize(sequence.ids);
  }
  statistics_.duration = elapsed();
  return {std::move(lists), samples(options_) ? options_.seed : std::nullopt, statistics_};
}

template <class Device>
void generation<Device>::use_static_shapes() {
  if (hooks_.draft) fail(failure_code::invalid_argument, "static_shapes: a drafter's guesses have no fixed length");
  if (!model_.traits.keeps_static_shapes)
    fail(failure_code::unsupported, "static_shapes: the model's state cannot keep a fixed shape");
  static_loop_.emplace(model_, input_, options_, hooks_);
}

template <class Device>
void generation<Device>::static_step() {
  if (!runs_uncancelled(
          [&] { statistics_.iterations == 0 ? static_loop_->first_step(prepare()) : static_loop_->next_step(); }))
    return;
  if (++statistics_.iterations == 1) statistics_.time_to_first_token = elapsed();
  if (!done() && elapsed() >= options_.max_time.value_or(HUGE_VAL)) static_loop_->finish(finish_reason::time);
  if (!done()) static_loop_->make_room();
  statistics_.graphs = static_loop_->graphs();
}

}  // namespace gradus::detail
