#pragma once

// The two ways in which `generate` turns logits into the next input. Neither calls the model.

#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/hooks.hpp>
#include <gradus/generation/loop/advance.hpp>
#include <gradus/generation/options/to_steps.hpp>
#include <gradus/generation/strategies/beam_search.hpp>
#include <gradus/generation/strategies/transcript.hpp>

namespace gradus::detail {

using sequence_lists = std::vector<std::vector<generated_sequence>>;

/// The stops that judge a row by its tokens.
template <class Device>
any_stop<Device> row_stops_from(const model_traits& model, const generation_options& o,
                                const generation_hooks<Device>& hooks) {
  any_stop<Device> stop;
  if (!o.ignore_eos_token.value_or(false)) stop |= stop_at_eos(*o.eos_token_id);
  if (o.stop_strings && !o.stop_strings->empty()) stop |= stop_at_strings(*o.stop_strings, hooks.vocabulary);
  stop |= hooks.stop;
  stop |= stop_at_length(limit_of(o));
  if (o.max_iterations) stop |= stop_at_length({*o.max_iterations});
  stop |= stop_at_length({model.longest_row, true}, finish_reason::context);
  return stop;
}

template <class Device>
any_stop<Device> stops_from(const model_traits& model, const generation_options& o,
                            const generation_hooks<Device>& hooks) {
  any_stop<Device> stop = row_stops_from(model, o, hooks);
  if (o.max_time) stop |= stop_after_time(std::chrono::duration<double>(*o.max_time));
  if (hooks.cancel.stop_possible()) stop |= stop_on_request(hooks.cancel);
  return stop;
}

template <class Device>
bool has_own_steps(const generation_hooks<Device>& hooks) {
  return !hooks.processor.empty() || hooks.selector || !hooks.stop.empty();
}

template <class Device>
any_selector<Device> selector_from(const generation_options& o, const generation_hooks<Device>& hooks) {
  return chain(processors_from<Device>(o, hooks.processor),
               hooks.selector ? *hooks.selector : selection_from<any_selector<Device>>(o));
}

template <class Device>
beam_options<Device> beam_options_from(const generation_options& o, const generation_hooks<Device>& hooks,
                                       any_stop<Device> stop) {
  if (hooks.selector) fail(failure_code::invalid_argument, "selector: has no effect with num_beams above 1");
  return {.num_beams = *o.num_beams,
          .num_return_sequences = o.num_return_sequences.value_or(1),
          .eos_count = std::ssize(*o.eos_token_id),
          .length_penalty = o.length_penalty.value_or(1),
          .early_stopping = o.early_stopping.value_or(early_stopping::heuristic),
          .limit = limit_of(o),
          .processor = processors_from<Device>(o, hooks.processor),
          .stop = std::move(stop),
          .ranker = selection_from<any_ranker<Device>>(o)};
}

/// 0, 0, 1, 1 and so on: `count` numbers that are `stride` apart, each `copies` times.
inline std::vector<index_t> repeated_rows(index_t count, index_t copies, index_t stride = 1) {
  std::vector<index_t> rows(static_cast<std::size_t>(count * copies));
  for (index_t row = 0; row < count * copies; ++row) rows[row] = row / copies * stride;
  return rows;
}

/// Greedy choice and sampling: a token for each row.
template <class Device>
class token_strategy {
 public:
  token_strategy(const sequences<Device>& start, const generation_options& options,
                 const generation_hooks<Device>& hooks, any_stop<Device> stop)
      : copies_(options.num_return_sequences.value_or(1)),
        choose_(selector_from(options, hooks)),
        stop_(std::move(stop)),
        record_(start.size(), copies_, hooks.on_token) {
    choose_.start(start);
    stop_.start(start);
  }

  [[nodiscard]] bool done() const noexcept { return record_.done(); }

  /// Null until the rows have been copied for `num_return_sequences`.
  [[nodiscard]] const any_selector<Device>* selector() const noexcept { return copies_ == 1 ? &choose_ : nullptr; }

  /// Appends a token to each row. Rows that end are dropped, but only once `must_read(context)` says to wait for them.
  template <class MustRead>
  void advance(const erased_model<Device>& model, erased_input<Device>& input, scores<Device> logits,
               const MustRead& must_read) {
    if (const index_t copies = std::exchange(copies_, 1); copies > 1) {
      const std::vector<index_t> parents = repeated_rows(input.tokens.size(), copies);
      keep_rows(model, input, parents);
      input.tokens.renumber();
      logits = index_select<axis::batch>(logits.dense(), batch_of<index_t, Device, index_t>(parents));
    }

    const per_batch<token_id, Device> tokens = choose_(input.tokens, logits);
    const finish_reasons<Device> reasons = append_and_check_stops(input.tokens, tokens, choose_, stop_);
    record_.note(tokens, log_probabilities(logits, tokens), reasons);
    if (must_read(input.tokens)) {
      const std::vector<index_t>& rows = record_.read();
      if (!rows.empty() && std::ssize(rows) < input.tokens.size()) keep_rows(model, input, rows);
    } else {
      core_of(input.tokens).note_ended(reasons);
    }
  }

  void finish(finish_reason reason) { record_.finish(reason); }
  sequence_lists take() { return record_.take(); }

 private:
  void keep_rows(const erased_model<Device>& model, erased_input<Device>& input, std::span<const index_t> parents) {
    model.reorder(input, parents);
    choose_.reorder(parents);
    stop_.reorder(parents);
  }

  index_t copies_;  ///< How many rows each row is still to become.
  any_selector<Device> choose_;
  any_stop<Device> stop_;
  transcript<Device> record_;
};

/// Streams the settled part of each prompt's best sequence, and the others at the end.
class beam_stream {
 public:
  beam_stream(index_t prompts, token_listener listener) : listener_(std::move(listener)), streamed_(prompts) {}

  void pass_on_settled(const auto& search) {
    for (index_t prompt = 0; listener_ && prompt < std::ssize(streamed_); ++prompt) {
      streamed_[prompt] = stream(prompt, 0, search.settled(prompt), streamed_[prompt]);
    }
  }

  sequence_lists take(const auto& search) const {
    sequence_lists lists;
    for (index_t prompt = 0; prompt < std::ssize(streamed_); ++prompt) {
      const auto best = search.results(prompt);
      lists.emplace_back(best.begin(), best.end());
      for (index_t i = 1; listener_ && i < std::ssize(best); ++i) stream(prompt, i, best[i], 0);
    }
    return lists;
  }

 private:
  std::size_t stream(index_t prompt, index_t index, const generated_sequence& sequence, std::size_t from) const {
    for (; from < sequence.ids.size(); ++from) listener_({prompt, index, sequence.ids[from], sequence.logprobs[from]});
    return from;
  }

  token_listener listener_;
  std::vector<std::size_t> streamed_;
};

template <class Device>
class beam_strategy {
 public:
  beam_strategy(const sequences<Device>& start, const generation_options& options,
                const generation_hooks<Device>& hooks, any_stop<Device> stop)
      : search_(start, beam_options_from(options, hooks, std::move(stop))), stream_(start.size(), hooks.on_token) {}

  [[nodiscard]] bool done() const noexcept { return search_.done(); }

  void advance(const erased_model<Device>& model, erased_input<Device>& input, const scores<Device>& logits) {
    const beam_step next = search_.advance(input.tokens, logits);
    if (!done()) {
      model.reorder(input, next.parents);
      extend_beams(input.tokens, next);
    }
    stream_.pass_on_settled(search_);
  }

  void finish(finish_reason reason) {
    search_.finish(reason);
    stream_.pass_on_settled(search_);
  }

  sequence_lists take() { return stream_.take(search_); }

 private:
  beam_search<Device> search_;
  beam_stream stream_;
};

}  // namespace gradus::detail
