#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/steps/any_step.hpp>
#include <gradus/generation/strategies/beam_ledger.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

template <known_device Device = cpu>
struct beam_options {
  index_t num_beams = 4;
  index_t num_return_sequences = 1;  ///< How many of the best to return.
  index_t eos_count = 1;  ///< Each beam has 1 + this many candidates, and at least 2, so that enough of them go on.
  double length_penalty = 1;
  gradus::early_stopping early_stopping = early_stopping::heuristic;
  length_limit limit{128};            ///< Ends the search.
  any_processor<Device> processor{};  ///< Applied to log-probabilities.
  any_stop<Device> stop{};            ///< Asked about every candidate.
  any_ranker<Device> ranker{};        ///< `sample{seed}` makes this beam sampling.
};

namespace detail {

template <class Device>
beam_rules rules_of(const beam_options<Device>& o) {
  return {o.num_beams, o.num_return_sequences, o.eos_count, o.length_penalty, o.early_stopping, o.limit};
}

}  // namespace detail

/// Beam search as transformers does it, for each prompt as if it ran alone. It starts from one row for each prompt,
/// and drops a prompt's rows once nothing better can be found for it.
template <known_device Device = cpu>
class beam_search {
 public:
  beam_search(const sequences<Device>& start, beam_options<Device> options);

  [[nodiscard]] bool done() const noexcept { return ledger_.done(); }

  /// Chooses the beams of the next step, for `output_to_input(model, output, step)`.
  beam_step advance(const sequences<Device>& context, const scores<Device>& logits);

  /// Ends the search now: the running beams compete with the finished ones.
  void finish(finish_reason reason) { ledger_.finish(reason); }

  /// The best finished sequences of a prompt so far, best first.
  [[nodiscard]] std::span<const generated_sequence> results(index_t prompt) const { return ledger_.results(prompt); }

  /// The tokens with which the prompt's best sequence is sure to begin, whatever happens next.
  [[nodiscard]] generated_sequence settled(index_t prompt) const { return ledger_.settled(prompt); }

 private:
  /// Asks the stops about every candidate. They are left with one row for each.
  std::vector<std::uint8_t> ask_stops(sequences<Device> context, const detail::candidate_groups& groups);

  beam_options<Device> options_;
  detail::beam_ledger ledger_;
  bool begun_ = false;
};

template <known_device Device>
beam_search<Device>::beam_search(const sequences<Device>& start, beam_options<Device> options)
    : options_(std::move(options)), ledger_(detail::states_of(start), detail::rules_of(options_)) {
  options_.stop |= stop_at_length(options_.limit);
  options_.processor.start(start);
  options_.stop.start(start);
}

template <known_device Device>
beam_step beam_search<Device>::advance(const sequences<Device>& context, const scores<Device>& logits) {
  if (std::exchange(begun_, true)) options_.processor.accept(context);
  const score_matrix<Device> logprobs = log_softmax<axis::vocab>(logits.dense());
  const score_matrix<Device> processed = options_.processor(context, logprobs).dense();
  const auto groups = detail::ranked_continuations(context, ledger_.totals(), ledger_.rules().candidates(), logprobs,
                                                   processed, options_.ranker.rank(context, processed));
  auto [step, candidates] = ledger_.record(groups, ask_stops(context, groups));
  options_.processor.reorder(step.parents);
  options_.stop.reorder(candidates);
  return std::move(step);
}

template <known_device Device>
std::vector<std::uint8_t> beam_search<Device>::ask_stops(sequences<Device> context,
                                                         const detail::candidate_groups& groups) {
  beam_step all;
  for (const auto& group : groups) {
    for (const beam_candidate& candidate : group) all.add(candidate);
  }
  context.reorder(all.parents);
  context.append(detail::batch_of<token_id, Device, token_id>(all.tokens));
  options_.stop.reorder(all.parents);
  options_.stop.accept(context);
  return detail::on_host(options_.stop(context));
}

GRADUS_COMPILED_CLASS(beam_search)

}  // namespace gradus
