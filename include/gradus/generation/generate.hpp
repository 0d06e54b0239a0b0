#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <gradus/generation/beam_search.hpp>
#include <gradus/generation/option_steps.hpp>
#include <gradus/generation/transcript.hpp>
#include <gradus/types/cache_options.hpp>

namespace gradus {

/// What a call of `generate` takes beside its options.
template <known_device Device = cpu>
struct generation_hooks {
  any_processor<Device> processor{};  ///< Runs after the options' constraints, and before temperature and the filters.
  any_stop<Device> stop{};
  std::function<void(const streamed_token&)> on_token{};
  std::stop_token cancel{};         ///< Ends the call at the next step or chunk of the prompt, with what there is.
  gradus::vocabulary vocabulary{};  ///< Needed by `stop_strings`.
};

namespace detail {

inline cache_options cache_options_from(const generation_options& o) {
  return {o.kv_cache_fp8 == true ? cache_format::fp8 : o.kv_cache_f16 == true ? cache_format::f16 : cache_format::f32};
}

template <class Model, class Device>
auto start_with(const Model& model, const sequences<Device>& prompts, const generation_options& options) {
  for (index_t row = 0; options.max_input_length && row < prompts.size(); ++row) {
    if (prompts.length(row) <= *options.max_input_length) continue;
    fail(failure_code::limit_exceeded, "max_input_length: prompt ", row, " has ", prompts.length(row),
         " tokens, which is more than ", *options.max_input_length);
  }
  const cache_options cache = cache_options_from(options);
  if constexpr (requires { model.start(prompts, cache); }) {
    return model.start(prompts, cache);
  } else {
    if (cache.format != cache_format::f32)
      fail(failure_code::unsupported, "kv_cache_fp8, kv_cache_f16: the model has no such cache");
    return model.start(prompts);
  }
}

/// One call of `generate`, from a started input.
template <class Model, class Device>
class generation {
 public:
  using input_type = input_of<Model, Device>;
  using clock = std::chrono::steady_clock;

  generation(const Model& model, generation_options resolved, generation_hooks<Device> hooks)
      : model_(model), options_(std::move(resolved)), hooks_(std::move(hooks)) {}

  /// With one prompt and one sequence, `input` is left as it was after the last token, unless the call was cancelled.
  generation_result run(input_type& input) {
    generation_result result{{}, samples(options_) ? options_.seed : std::nullopt, {}};
    for (const row_state& row : input.tokens.states()) {
      statistics_.tokens_in += row.prompt_length;
      if (const length_limit limit = limit_of(options_); limit.includes_prompt && row.length >= limit.count) {
        fail(failure_code::invalid_argument, "max_length: prompt ", row.prompt, " has ", row.length,
             " tokens, which leaves no room within ", limit.count);
      }
    }
    result.sequences = options_.num_beams > 1 ? search_beams(input) : select_tokens(input);
    for (const auto& of_prompt : result.sequences) {
      for (const generated_sequence& sequence : of_prompt) statistics_.tokens_out += std::ssize(sequence.ids);
    }
    statistics_.duration = elapsed();
    result.statistics = statistics_;
    return result;
  }

 private:
  using sequence_lists = std::vector<std::vector<generated_sequence>>;

  sequence_lists select_tokens(input_type& input) {
    const index_t copies = options_.num_return_sequences.value_or(1);
    chain choose(processors_from<Device>(options_, hooks_.processor), selection_from<any_selector<Device>>(options_));
    any_stop<Device> stop = stops();
    choose.start(input.tokens);
    stop.start(input.tokens);
    const auto keep_rows = [&](std::span<const index_t> parents) {
      reorder(model_, input, parents);
      choose.reorder(parents);
      stop.reorder(parents);
    };

    transcript<Device> record(input.tokens.size(), copies, hooks_.on_token);
    while (!record.done()) {
      auto output = forward(input);
      if (!output) {
        record.finish(finish_reason::cancelled);
        break;
      }
      scores<Device> logits(output->logits);
      input = {std::move(output->tokens), std::move(output->state)};
      if (statistics_.iterations == 1 && copies > 1) {
        std::vector<index_t> parents(input.tokens.size() * copies);
        for (index_t row = 0; row < std::ssize(parents); ++row) parents[row] = row / copies;
        keep_rows(parents);
        input.tokens.renumber();
        logits = index_select<axis::batch>(logits.dense(), batch_of<index_t, Device, index_t>(parents));
      }

      const per_batch<token_id, Device> tokens = choose(input.tokens, logits);
      input.tokens.append(tokens);
      choose.accept(input.tokens);
      stop.accept(input.tokens);
      const finish_reasons<Device> reasons = stop(input.tokens);
      record.note(tokens, log_probabilities(logits, tokens), reasons);
      if (must_read(input.tokens)) {
        const std::vector<index_t>& rows = record.read();
        if (!rows.empty() && std::ssize(rows) < input.tokens.size()) keep_rows(rows);
      } else {
        input.tokens.note_ended(reasons);
      }
      if (statistics_.iterations == 1) statistics_.time_to_first_token = elapsed();
    }
    return record.take();
  }

  sequence_lists search_beams(input_type& input) {
    const index_t prompts = input.tokens.size();
    beam_search<Device> search(input.tokens,
                               {.beams = *options_.num_beams,
                                .returns = options_.num_return_sequences.value_or(1),
                                .eos_tokens = std::ssize(*options_.eos_token_id),
                                .length_penalty = options_.length_penalty.value_or(1),
                                .early_stopping = options_.early_stopping.value_or(early_stopping::heuristic),
                                .limit = limit_of(options_),
                                .processor = processors_from<Device>(options_, hooks_.processor),
                                .stop = stops(),
                                .ranking = selection_from<any_ranking<Device>>(options_)});
    std::vector<std::size_t> streamed(prompts);
    while (!search.done()) {
      if (auto output = forward(input)) {
        const beam_step next = search.advance(output->tokens, output->logits);
        if (!search.done()) input = output_to_input(model_, std::move(*output), next);
      } else {
        search.finish(finish_reason::cancelled);
      }
      if (statistics_.iterations == 1) statistics_.time_to_first_token = elapsed();
      for (index_t prompt = 0; hooks_.on_token && prompt < prompts; ++prompt) {
        streamed[prompt] = stream(prompt, 0, search.settled(prompt), streamed[prompt]);
      }
    }
    sequence_lists lists;
    for (index_t prompt = 0; prompt < prompts; ++prompt) {
      const auto best = search.results(prompt);
      lists.emplace_back(best.begin(), best.end());
      for (index_t i = 1; hooks_.on_token && i < std::ssize(best); ++i) stream(prompt, i, best[i], 0);
    }
    return lists;
  }

  std::size_t stream(index_t prompt, index_t index, const generated_sequence& sequence, std::size_t from) const {
    for (; from < sequence.ids.size(); ++from)
      hooks_.on_token({prompt, index, sequence.ids[from], sequence.logprobs[from]});
    return from;
  }

  any_stop<Device> stops() const {
    any_stop<Device> stop;
    if (!options_.ignore_eos_token.value_or(false)) stop |= stop_at_eos(*options_.eos_token_id);
    if (options_.stop_strings && !options_.stop_strings->empty())
      stop |= stop_at_strings(*options_.stop_strings, hooks_.vocabulary);
    stop |= hooks_.stop;
    stop |= stop_at_length(limit_of(options_));
    if (options_.max_iterations) stop |= stop_at_length({*options_.max_iterations});
    stop |= stop_at_position_limit(model_);
    if (options_.max_time)
      stop |= stop_after_time(std::chrono::duration<double>(*options_.max_time) - (clock::now() - begun_));
    if (hooks_.cancel.stop_possible()) stop |= stop_on_request(hooks_.cancel);
    return stop;
  }

  /// With `ignore_eos`, the device is waited for only when the host knows by itself that a row has ended.
  bool must_read(const sequences<Device>& context) const {
    if (std::same_as<Device, cpu> || !options_.ignore_eos.value_or(false) ||
        elapsed() >= options_.max_time.value_or(HUGE_VAL))
      return true;
    const length_limit limit = limit_of(options_);
    const auto rows = context.states();
    return std::any_of(rows.begin(), rows.end(), [&](const row_state& row) {
      return (limit.includes_prompt ? row.length : row.generated()) >= limit.count ||
             row.generated() >= options_.max_iterations.value_or(no_limit) ||
             row.length > position_limit(model_).value_or(no_limit);
    });
  }

  /// Takes the state out of `input`. It gives nothing if the call was cancelled.
  auto forward(input_type& input)
      -> std::optional<decltype(detail::forward(std::declval<Model>(), std::move(input), {}))> {
    if (hooks_.cancel.stop_requested()) return std::nullopt;
    forward_options how{.cancel = hooks_.cancel};
    if (!options_.use_cache.value_or(true)) rewind(model_, input, std::vector<index_t>(input.tokens.size()));
    if (!options_.trim_logits.value_or(true) && statistics_.iterations == 0) {
      how.positions = no_limit;
      for (const row_state& row : input.tokens.states()) how.positions = std::min<index_t>(how.positions, row.length);
    }
    try {
      auto output = detail::forward(model_, std::move(input), how);
      ++statistics_.iterations;
      return output;
    } catch (const failure& error) {
      if (error.code() != failure_code::cancelled) throw;
      return std::nullopt;
    }
  }

  [[nodiscard]] double elapsed() const { return std::chrono::duration<double>(clock::now() - begun_).count(); }

  const Model& model_;
  generation_options options_;
  generation_hooks<Device> hooks_;
  generation_statistics statistics_;
  clock::time_point begun_ = clock::now();
  fault_scope faults_{Device::id};
  thread_count threads_{static_cast<int>(options_.threads.value_or(0))};
};

}  // namespace detail

/// Generates for each prompt what transformers' `generate` would for that prompt alone.
template <class Model, class Device>
generation_result generate(const Model& model, const sequences<Device>& prompts, const generation_options& options = {},
                           std::type_identity_t<generation_hooks<Device>> hooks = {}) {
  if constexpr (language_model<Model, Device>) {
    const generation_options resolved = resolve_options(model, options);
    detail::generation<Model, Device> call(model, resolved, std::move(hooks));
    auto input = detail::start_with(model, prompts, resolved);
    return call.run(input);
  } else {
    static_assert(sizeof(not_a_model<Model>));
    return {};
  }
}

}  // namespace gradus
