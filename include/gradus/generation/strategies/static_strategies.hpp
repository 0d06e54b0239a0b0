#pragma once

// The strategies of `generate` for a batch that keeps its rows. A step asks nothing of the host, and so can be
// recorded. It writes what it chose to a log on the device, which the host reads when it likes.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/strategies/strategies.hpp>
#include <gradus/kernels/portable/decoding/beams.hpp>

namespace gradus::detail {

template <class Device>
class static_strategy {
 public:
  /// Makes the model's state follow parents that are in the device's memory.
  using follower = std::function<void(const std::int32_t* parents)>;

  static_strategy(index_t rows_each, index_t logged_each) : copies(rows_each), logged(logged_each) {}
  static_strategy(const static_strategy&) = delete;
  static_strategy& operator=(const static_strategy&) = delete;
  virtual ~static_strategy() = default;

  /// Appends a token to each row.
  virtual void choose(sequences<Device>& rows, const scores<Device>& logits, log_view log, const follower& follow) = 0;

  /// Takes down one step of the log.
  virtual void read(std::span<const logged_token> step) = 0;

  [[nodiscard]] virtual bool done() const noexcept = 0;
  virtual void finish(finish_reason reason) = 0;
  virtual sequence_lists take() = 0;

  const index_t copies;  ///< The rows of one prompt.
  const index_t logged;  ///< The entries that a step logs for one prompt.
};

template <class Device>
class static_tokens final : public static_strategy<Device> {
 public:
  static_tokens(const sequences<Device>& start, const generation_options& options,
                const generation_hooks<Device>& hooks, any_stop<Device> stop)
      : static_strategy<Device>(options.num_return_sequences.value_or(1), options.num_return_sequences.value_or(1)),
        choose_(selector_from(options, hooks)),
        stop_(std::move(stop)),
        record_(start.size(), this->copies, hooks.on_token) {
    choose_.start(start);
    stop_.start(start);
    choose_.reorder(repeated_rows(start.size(), this->copies));
    stop_.reorder(repeated_rows(start.size(), this->copies));
  }

  void choose(sequences<Device>& rows, const scores<Device>& logits, log_view log,
              const typename static_strategy<Device>::follower& /*follow*/) override {
    const per_batch<token_id, Device> tokens = contiguous(choose_(rows, logits));
    const finish_reasons<Device> reasons = contiguous(append_and_check_stops(rows, tokens, choose_, stop_));
    const per_batch<float, Device> logprobs = log_probabilities(logits, tokens);
    launch<Device>(log_tokens_kernel{log, device_data(tokens), device_data(logprobs), device_data(reasons)});
    core_of(rows).note_ended(reasons);
  }

  void read(std::span<const logged_token> step) override {
    for (index_t row = 0; const logged_token& entry : step) {
      record_.add(row++, entry.token, entry.logprob, static_cast<finish_reason>(entry.reason));
    }
  }

  [[nodiscard]] bool done() const noexcept override { return record_.done(); }
  void finish(finish_reason reason) override { record_.finish(reason); }
  sequence_lists take() override { return record_.take(); }

 private:
  any_selector<Device> choose_;
  any_stop<Device> stop_;
  transcript<Device> record_;
};

/// The device picks the beams, and the ledger comes to the same ones when it reads the candidates. A prompt that the
/// ledger has finished with runs on, unheeded.
template <class Device>
class static_beams final : public static_strategy<Device> {
 public:
  /// With `reorders_steps`, each step waits for the parents, since steps of the caller's may keep state for each row.
  static_beams(const sequences<Device>& start, beam_options<Device> options, token_listener listener,
               bool reorders_steps)
      : static_strategy<Device>(options.num_beams, rules_of(options).candidates()),
        steps_(std::move(options)),
        ledger_(states_of(start), rules_of(steps_)),
        stream_(start.size(), std::move(listener)),
        sizes_{start.size(), this->copies, this->logged},
        reorders_steps_(reorders_steps) {
    std::vector<float> totals(static_cast<std::size_t>(sizes_.prompts * sizes_.beams), -infinity);
    for (index_t prompt = 0; prompt < sizes_.prompts; ++prompt) totals[prompt * sizes_.beams] = 0;
    totals_ = uploaded<float>(Device::id, totals);
    steps_.processor.start(start);
    steps_.stop.start(start);
    steps_.processor.reorder(repeated_rows(sizes_.prompts, sizes_.beams));
    steps_.stop.reorder(repeated_rows(sizes_.prompts, sizes_.beams));
  }

  void choose(sequences<Device>& rows, const scores<Device>& logits, log_view log,
              const typename static_strategy<Device>::follower& follow) override {
    const storage chosen = storage_for<logged_token>(Device::id, log.width);
    const finish_reasons<Device> reasons = ask_stops(rows, best_candidates(rows, logits, chosen.data<logged_token>()));

    const beam_choices next(rows.size());
    const auto [sources, source_cells] = uninitialised<numbers>({rows.size()});
    launch<Device>(next_beams_kernel{sizes_, chosen.data<logged_token>(), device_data(reasons), log,
                                     totals_.data<float>(), source_cells, next.cells()});
    follow(device_data(next.parents));
    core_of(rows).follow(next.parents);
    rows.append(next.tokens);
    reorder_steps(steps_.processor, next.parents);
    reorder_steps(steps_.stop, sources);
    steps_.processor.accept(rows);
  }

  void read(std::span<const logged_token> step) override {
    candidate_groups groups;
    std::vector<std::uint8_t> reasons;
    for (index_t row = 0; row < std::ssize(ledger_.totals()); row = ledger_.end_of_group(row)) {
      std::vector<beam_candidate>& group = groups.emplace_back();
      for (const logged_token& entry : step.subspan(ledger_.prompt_of(row) * sizes_.candidates, sizes_.candidates)) {
        if (entry.total == -infinity) break;
        group.push_back({row + entry.beam, entry.token, entry.total, entry.logprob});
        reasons.push_back(static_cast<std::uint8_t>(entry.reason));
      }
    }
    ledger_.record(groups, reasons);
    stream_.pass_on_settled(ledger_);
  }

  [[nodiscard]] bool done() const noexcept override { return ledger_.done(); }

  void finish(finish_reason reason) override {
    ledger_.finish(reason);
    stream_.pass_on_settled(ledger_);
  }

  sequence_lists take() override { return stream_.take(ledger_); }

 private:
  using numbers = per_batch<std::int32_t, Device>;

  struct beam_choices {
    numbers parents, tokens;

    explicit beam_choices(index_t rows)
        : parents(uninitialised<numbers>({rows}).first), tokens(uninitialised<numbers>({rows}).first) {}
    [[nodiscard]] beam_choices_view cells() const {
      return {array_of(parents).template as<std::int32_t>(), array_of(tokens).template as<std::int32_t>()};
    }
  };

  beam_choices best_candidates(const sequences<Device>& rows, const scores<Device>& logits, logged_token* chosen) {
    const score_matrix<Device> logprobs = log_softmax<axis::vocab>(logits.dense());
    const score_matrix<Device> processed = steps_.processor(rows, logprobs).dense();
    const auto best = best_tokens(scores<Device>(steps_.ranker.rank(rows, processed)), sizes_.candidates);
    const storage taken = storage_for<std::int32_t>(Device::id, rows.size());
    beam_choices all(sizes_.prompts * sizes_.candidates);
    launch<Device>(merge_beams_kernel{sizes_, totals_.data<float>(), device_data(best.values),
                                      device_data(best.indices), device_data(processed), device_data(logprobs),
                                      logits.vocab_size(), taken.data<std::int32_t>(), chosen, all.cells()});
    return all;
  }

  finish_reasons<Device> ask_stops(const sequences<Device>& rows, const beam_choices& all) {
    auto extended = access::make<sequences<Device>>(
        core_of(rows).picked(all.parents, repeated_rows(sizes_.prompts, sizes_.candidates, sizes_.beams)));
    extended.append(all.tokens);
    reorder_steps(steps_.stop, all.parents);
    steps_.stop.accept(extended);
    return contiguous(steps_.stop(extended));
  }

  void reorder_steps(auto& steps, const numbers& parents) const {
    if (!reorders_steps_) return;
    const std::vector<std::int32_t> rows = on_host(parents);
    steps.reorder(std::vector<index_t>(rows.begin(), rows.end()));
  }

  beam_options<Device> steps_;
  beam_ledger ledger_;
  beam_stream stream_;
  beam_sizes sizes_;
  storage totals_;
  bool reorders_steps_;
};

template <class Device>
std::unique_ptr<static_strategy<Device>> static_strategy_from(const sequences<Device>& start,
                                                              const generation_options& options,
                                                              const generation_hooks<Device>& hooks,
                                                              any_stop<Device> stop) {
  if (options.num_beams.value_or(1) == 1) {
    return std::make_unique<static_tokens<Device>>(start, options, hooks, std::move(stop));
  }
  return std::make_unique<static_beams<Device>>(start, beam_options_from(options, hooks, std::move(stop)),
                                                hooks.on_token, has_own_steps(hooks));
}

}  // namespace gradus::detail
