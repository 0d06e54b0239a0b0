#pragma once

/// Speculation lets one call of the model check several guessed tokens. The strategy still chooses every token, one at
/// a time and from the logits that a plain run would have had, so a guess changes the speed and nothing else.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/loop/model_step.hpp>
#include <gradus/generation/speculation/drafter.hpp>

namespace gradus {
namespace detail::exposed {

/// What `with_speculation` gives: a decoding step that checks a drafter's guess.
template <class Step, class Strategy>
class speculating_step : public Step {
 public:
  using typename Step::device_type, typename Step::input, typename Step::output, typename Step::record,
      typename Step::states;

  /// \private
  speculating_step(Step step, Strategy& search, any_drafter<device_type> drafter, std::vector<token_id> eos)
      : Step(std::move(step)), search_(&search), drafter_(std::move(drafter)), eos_(std::move(eos)) {
    if (drafter_ && !model_.verifies_guesses)
      fail(failure_code::unsupported, "draft: the model cannot check a guess, since it is no verifying_model");
  }

  /// \private
  /// Appends the drafter's guess to the input, and says how to call the model.
  forward_options prepare(input& in, const record& so_far) {
    forward_options how = Step::prepare(in, so_far);
    const record_core& core = *core_of(so_far);
    const bool stays_one_row = core.traits.max_rows == 1 || (core.traits.independent && core.statistics.iterations > 0);
    if (!drafter_ || in.tokens.size() != 1 || !stays_one_row) return how;
    const index_t length = in.tokens.length(0);
    const index_t most =
        std::min(core.tokens_left(length, in.tokens.generated_count(0)), model_.longest_row - length) - 1;
    if (most < 1) return how;

    guess_ = drafter_({in.tokens, selector_for_drafts<device_type>(*search_), eos_, most, this->options().hidden});
    guess_.resize(std::min<std::size_t>(guess_.size(), most));
    const auto is_unknown = [&](token_id id) { return id < 0 || id >= model_.vocabulary_bound; };
    guess_.erase(std::find_if(guess_.begin(), guess_.end(), is_unknown), guess_.end());
    append_all(in.tokens, guess_);
    how.positions += std::ssize(guess_);
    return how;
  }

  /// \private
  /// Takes the guess back, and finishes a step for each position whose past turns out to be right.
  states finish(output out, record so_far) {
    const std::vector<token_id> guess = std::exchange(guess_, {});
    if (guess.empty()) return finish_and_wait(std::move(out), std::move(so_far));
    generation_statistics& statistics = core_of(so_far)->statistics;
    const index_t calls = statistics.iterations + 1;
    const array logits = array_of(wrap_checked<logit_tensor<device_type>>("speculation", array_of(out.logits)));
    std::vector<array> hidden;
    for_each_hidden(out.state, [&](const auto& x) { hidden.push_back(array_of(x)); });
    out.tokens.truncate(std::array{out.tokens.length(0) - std::ssize(guess)});

    input in{std::move(out.tokens), std::move(out.state)};
    for (index_t unchecked = std::ssize(guess);; --unchecked) {
      const auto up_to_here = [&]<class X>(const array& all, X& x) {
        x = wrap<X>(narrowed(all, 1, 0, all.sizes[1] - unchecked));
      };
      up_to_here(logits, out.logits);
      auto whole = hidden.begin();
      for_each_hidden(in.state, [&](auto& x) { up_to_here(*whole++, x); });
      in = finish_and_wait({out.logits, std::move(in.tokens), std::move(in.state)}, so_far).first;
      if (unchecked == 0 || in.tokens.size() != 1 || on_host(in.tokens.last_tokens())[0] != guess.end()[-unchecked])
        break;
      ++statistics.tokens_accepted;
      if (so_far.done()) break;
    }
    statistics.tokens_drafted += std::ssize(guess);
    statistics.iterations = calls;
    if (in.tokens.size() > 0) detail::rewind(this->model(), in, std::vector(in.tokens.size(), in.tokens.length(0) - 1));
    return {std::move(in), std::move(so_far)};
  }

  /// Takes one step, and gives the next input and the record.
  states operator()(input in, record so_far) { return detail::run_parts(*this, std::move(in), std::move(so_far)); }

 private:
  /// A drafter must not be asked about a row that has ended, so its loop does not run ahead.
  states finish_and_wait(output out, record so_far) {
    states next = Step::finish(std::move(out), std::move(so_far));
    if (drafter_) core_of(next.second)->read();
    return next;
  }

  Strategy* search_;
  any_drafter<device_type> drafter_;
  std::vector<token_id> eos_;
  model_traits model_ = traits_of<device_type>(this->model());
  std::vector<token_id> guess_;  ///< What `prepare` appended to the input, for `finish` to check.
};

}  // namespace detail::exposed

/// Lets a step from `step_of` take several tokens for one call of the model. The drafter is asked whenever the batch is
/// one row that the strategy will not copy. With no drafter, it changes nothing. `eos` is the model's unless it is
/// given.
/// \throws unsupported if there is a drafter, and the model is no `verifying_model`.
template <class Step, class Strategy>
detail::exposed::speculating_step<Step, Strategy> with_speculation(
    Step step, Strategy& search, any_drafter<typename Step::device_type> drafter,
    const std::optional<std::vector<token_id>>& eos = {}) {
  std::vector<token_id> ends = eos ? *eos : special_token_ids(step.model().special_tokens()).eos;
  return {std::move(step), search, std::move(drafter), std::move(ends)};
}

}  // namespace gradus
