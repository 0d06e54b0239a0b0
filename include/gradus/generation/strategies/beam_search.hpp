#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/loop/advance.hpp>
#include <gradus/generation/loop/ledger.hpp>
#include <gradus/generation/options/options.hpp>
#include <gradus/generation/strategies/beam_candidates.hpp>
#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// The settings and steps of a `beam_search`.
template <known_device Device = cpu>
struct beam_options {
  index_t num_beams = 4;             ///< How many rows each prompt keeps.
  index_t num_return_sequences = 1;  ///< How many of the best to return.
  index_t eos_count = 1;      ///< Each beam has 1 + this many candidates, and at least 2, so that enough of them go on.
  double length_penalty = 1;  ///< A beam's score is divided by its length to this power.
  gradus::early_stopping early_stopping = early_stopping::heuristic;  ///< When the search gives up.
  length_limit limit{128};                                            ///< Ends the search.
  any_processor<Device> processor{};                                  ///< Applied to log-probabilities.
  any_stop<Device> stop{};                                            ///< Asked about every candidate.
  any_ranker<Device> ranker{};                                        ///< `sample{seed}` makes this beam sampling.

  /// Follows the rules that transformers has for one group of diverse beams: a candidate that ends can show that the
  /// search is worth going on with, and one that reaches a limit of length is still a beam.
  /// It is there for `group_beam_search`.
  bool as_group = false;
};

/// Beam search as transformers does it, for each prompt as if it ran alone. It is a `strategy`, which chooses on the
/// device. The rows of a prompt are adjacent, and all end once nothing better can be found for it.
template <known_device Device = cpu>
class beam_search {
 public:
  /// A search to use as a strategy.
  /// \throws invalid_argument if `num_beams` is not between 1 and 1024, or `num_return_sequences` between 1 and that.
  explicit beam_search(beam_options<Device> options);

  /// What a loop must know of it.
  [[nodiscard]] strategy_traits traits() const noexcept {
    return {
        .max_rows = options_.num_beams, .num_return_sequences = options_.num_return_sequences, .static_shapes = true};
  }

  /// Begins a search, with one row for each prompt.
  void start(const sequences<Device>& context);

  /// Chooses the next beams. `bias` is added to the log-probabilities before the processor. A prompt has `num_beams`
  /// rows and as many endings; a row for which there was no token has the log-probability -infinity.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits,
                                  const std::optional<score_matrix<Device>>& bias = {});

  /// Keeps only these rows.
  void reorder(std::span<const index_t> rows);

  /// A search that keeps its own record, for a loop over `done`, `advance`, `finish`, `results` and `settled`. Only
  /// this constructor makes those usable: otherwise they throw `invalid_argument`. It fails as the other does.
  beam_search(const sequences<Device>& start, beam_options<Device> options);

  /// Whether the search has ended for every prompt.
  [[nodiscard]] bool done() const { return own_record(*this, "done").done(); }

  /// Chooses the beams of the next step, for `output_to_input(model, output, step)`.
  beam_step advance(const sequences<Device>& context, const scores<Device>& logits);

  /// Ends the search now: the running beams compete with the finished ones.
  void finish(finish_reason reason);

  /// The best finished sequences of a prompt so far, best first.
  /// \throws out_of_range if there is no such prompt.
  [[nodiscard]] std::span<const generated_sequence> results(index_t prompt) const {
    own_record(*this, "results");
    return results_[detail::checked_row("beam_search", prompt, std::ssize(results_))];
  }

  /// The tokens with which the prompt's best sequence is sure to begin, whatever happens next.
  [[nodiscard]] generated_sequence settled(index_t prompt) const {
    return own_record(*this, "settled").settled(prompt);
  }

 private:
  static auto& own_record(auto& search, const char* member) {
    if (search.ledger_) return *search.ledger_;
    detail::fail(failure_code::invalid_argument, "beam_search: ", member,
                 " needs a search that was made from its first rows");
  }

  [[nodiscard]] detail::beam_rules rules() const;

  /// Asks the stops about every candidate. They are left with one row for each.
  finish_reasons<Device> ask_stops(const sequences<Device>& context, const detail::candidate_lists<Device>& lists);

  beam_options<Device> options_;
  per_batch<float, Device> totals_;  ///< Of each row. These three are written in place, so that a step can be replayed.
  per_batch<float, Device> pools_;
  per_batch<std::int32_t, Device> lengths_;
  bool begun_ = false;
  std::optional<detail::ledger> ledger_;
  std::vector<std::vector<generated_sequence>> results_;
};

template <known_device Device>
beam_search<Device>::beam_search(beam_options<Device> options) : options_(std::move(options)) {
  const index_t beams = options_.num_beams;
  const index_t returns = options_.num_return_sequences;
  detail::valid("num_beams", beams, beams > 0 && beams <= detail::max_copies, "between 1 and 1024");
  detail::valid("num_return_sequences", returns, returns > 0 && returns <= beams, "between 1 and num_beams");
  options_.stop |= stop_at_length(options_.limit);
}

template <known_device Device>
beam_search<Device>::beam_search(const sequences<Device>& start, beam_options<Device> options)
    : beam_search(std::move(options)) {
  this->start(start);
  results_ = ledger_.emplace(start.size(), traits()).results();
}

template <known_device Device>
void beam_search<Device>::start(const sequences<Device>& context) {
  const index_t prompts = detail::core_of(context).prompt_ids.sizes()[0];
  totals_ = zeros<per_batch<float, Device>>({context.size()});
  pools_ = full<per_batch<float, Device>>({prompts * options_.num_beams}, discarded_score);
  lengths_ = zeros<per_batch<std::int32_t, Device>>({prompts});
  begun_ = false;
  options_.processor.start(context);
  options_.stop.start(context);
}

template <known_device Device>
continuation<Device> beam_search<Device>::operator()(const sequences<Device>& context, const scores<Device>& logits,
                                                     const std::optional<score_matrix<Device>>& bias) {
  using namespace detail;
  if (std::exchange(begun_, true)) options_.processor.accept(context);
  const score_matrix<Device> logprobs = log_softmax<axis::vocab>(logits.dense());
  const score_matrix<Device> processed =
      options_.processor(context, logits.with_values(bias ? logprobs + *bias : logprobs)).dense();
  const auto lists = best_candidates(context, totals_, rules().candidates, logprobs, processed,
                                     options_.ranker.rank(context, processed));
  const finish_reasons<Device> stops = ask_stops(context, lists);

  const index_t rows = lists.prompts() * options_.num_beams;
  continuation<Device> next{.endings = rows};
  per_batch<std::int32_t, Device> sources, parents;
  launch<Device>(
      next_beams_kernel{lists.prompts(), rules(), view_of(context).states, lists.best.template data<ranked_candidate>(),
                        device_data(stops), own(pools_), own(lengths_),
                        totals_.element_count() == rows ? own(totals_) : renewed(totals_, rows), renewed(sources, rows),
                        renewed(parents, 2 * rows), renewed(next.tokens, 2 * rows), renewed(next.logprobs, 2 * rows),
                        renewed(next.reasons, 2 * rows), renewed(next.scores.emplace(), 2 * rows)});
  next.parents = parents;
  if (lists.prompts() == context.size()) {  // With one row for each prompt, the host need not ask the device.
    std::vector<index_t> known(static_cast<std::size_t>(2 * rows));
    for (index_t i = 0; i < 2 * rows; ++i) known[i] = i % rows / options_.num_beams;
    next.parents = std::move(known);
  }
  if (follows_rows(options_.processor)) {
    const std::vector<index_t> all = next.parents->on_host();
    options_.processor.reorder(std::span(all).first(rows));
  }
  if (follows_rows(options_.stop)) options_.stop.reorder(parent_rows<Device>(sources).on_host());
  return next;
}

template <known_device Device>
void beam_search<Device>::reorder(std::span<const index_t> rows) {
  totals_ = index_select<axis::batch>(totals_, rows);
  options_.processor.reorder(rows);
  options_.stop.reorder(rows);
}

template <known_device Device>
beam_step beam_search<Device>::advance(const sequences<Device>& context, const scores<Device>& logits) {
  detail::ledger& record = own_record(*this, "advance");
  const continuation<Device> next = (*this)(context, logits);
  const std::vector<continuation_entry> entries = entries_of(next);
  record.add(entries, next.rows());
  const std::vector<index_t> rows = record.drop_finished();
  reorder(rows);
  results_ = record.results();
  beam_step step;
  for (const index_t row : rows) step.add({entries[row].parent, entries[row].token, 0, 0});
  return step;
}

template <known_device Device>
void beam_search<Device>::finish(finish_reason reason) {
  detail::ledger& record = own_record(*this, "finish");
  record.finish(reason);
  results_ = record.results();
}

template <known_device Device>
detail::beam_rules beam_search<Device>::rules() const {
  const beam_options<Device>& o = options_;
  const auto bit = [](finish_reason reason) { return 1U << static_cast<unsigned>(reason); };
  return {.beams = o.num_beams,
          .candidates = std::max<index_t>(2, 1 + o.eos_count) * o.num_beams,
          .length_penalty = o.length_penalty,
          .ends_when_full = o.early_stopping == early_stopping::when_full,
          .best_length = o.early_stopping == early_stopping::never && o.length_penalty > 0 ? o.limit.count : 0,
          .best_length_has_prompt = o.limit.includes_prompt,
          .judges_by_any_candidate = o.as_group,
          .beam_reasons =
              bit(finish_reason::none) | (o.as_group ? bit(finish_reason::length) | bit(finish_reason::context) : 0U),
          .dropped = static_cast<std::uint8_t>(finish_reason::stop)};
}

template <known_device Device>
finish_reasons<Device> beam_search<Device>::ask_stops(const sequences<Device>& context,
                                                      const detail::candidate_lists<Device>& lists) {
  using namespace detail;
  std::vector<index_t> alike(static_cast<std::size_t>(lists.tokens.element_count()));
  for (index_t i = 0, count = rules().candidates; i < std::ssize(alike); ++i) alike[i] = lists.first_rows[i / count];
  auto extended = access::make<sequences<Device>>(core_of(context).picked(lists.parents, alike));
  core_of(extended).set_ended(lists.missing);
  if (follows_rows(options_.stop)) options_.stop.reorder(parent_rows<Device>(lists.parents).on_host());
  return contiguous(append_and_check_stops(extended, lists.tokens, options_.stop));
}

GRADUS_COMPILED_CLASS(beam_search)

}  // namespace gradus
