#pragma once

#include <algorithm>
#include <utility>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/matcher.hpp>
#include <gradus/grammar/session.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// The history is a list that forks share.
struct grammar_matcher::step {
  detail::text_progress progress;
  std::size_t count;
  std::shared_ptr<const step> previous;

  step(detail::text_progress reached, std::shared_ptr<const step> before)
      : progress(reached), count(before ? before->count + 1 : 1), previous(std::move(before)) {}
  step(const step&) = delete;
  step& operator=(const step&) = delete;

  /// Releases the earlier steps in a loop: by recursion, a long text would overflow the stack.
  ~step() {
    thread_local std::shared_ptr<const step>* handed_up = nullptr;
    if (handed_up != nullptr) {
      *handed_up = std::move(previous);
      return;
    }
    handed_up = &previous;
    while (previous) std::exchange(previous, nullptr).reset();
    handed_up = nullptr;
  }
};

GRADUS_DEFINITION grammar_matcher::grammar_matcher(const grammar& language, const token_index& index)
    : calls_(&detail::earley_calls),
      source_(std::make_shared<detail::session_source>(language.network_, index, language.ending_)),
      session_(source_->current()) {}

GRADUS_DEFINITION grammar_matcher grammar_matcher::following(std::span<const token_id> prompt) const {
  const vocabulary& tokens = index().vocabulary();
  const auto is_text = [&](token_id id) { return !tokens.is_special(id) && !tokens[id].empty(); };
  grammar_matcher fork = *this;
  if (index().has_opening() && std::none_of(prompt.begin(), prompt.end(), is_text))
    fork.steps_before_opening_ = steps();
  return fork;
}

GRADUS_DEFINITION match_status grammar_matcher::accept(token_id token) {
  if (is_finished()) return match_status::already_finished;
  const std::span<const token_id> end_tokens = index().end_tokens();
  if (std::find(end_tokens.begin(), end_tokens.end(), token) != end_tokens.end()) {
    return is_complete() ? push(detail::text_progress::ended()) : match_status::rejected;
  }
  const vocabulary& tokens = index().vocabulary();
  if (tokens.is_special(token)) return match_status::rejected;
  return tokens[token].empty() ? match_status::unknown_token : accept_bytes(index().tokens_at(place())[token]);
}

GRADUS_DEFINITION match_status grammar_matcher::accept_bytes(std::string_view bytes) {
  if (is_finished()) return match_status::already_finished;
  if (!last_) session_ = calls_->current(*source_);
  const detail::text_progress next = calls_->advance(*session_, progress(), bytes);
  return next.state == detail::earley_parser::dead ? match_status::rejected : push(next);
}

GRADUS_DEFINITION token_mask grammar_matcher::mask() const { return calls_->mask(*session_, progress(), place()); }

GRADUS_DEFINITION void grammar_matcher::mask_logits(std::span<float> logits) const { mask().apply(logits); }

GRADUS_DEFINITION match_status grammar_matcher::update_logits(token_id token, std::span<float> logits) {
  detail::check_score_count(logits.size(), index().vocabulary().size());
  const match_status status = accept(token);
  if (status == match_status::ongoing) mask_logits(logits);
  return status;
}

GRADUS_DEFINITION bool grammar_matcher::is_complete() const noexcept { return progress().is_complete; }
GRADUS_DEFINITION bool grammar_matcher::is_finished() const noexcept { return progress().is_finished; }
GRADUS_DEFINITION std::size_t grammar_matcher::steps() const noexcept { return last_ ? last_->count : 0; }
GRADUS_DEFINITION const token_index& grammar_matcher::index() const noexcept { return source_->index(); }

GRADUS_DEFINITION std::string grammar_matcher::missing_bytes() const {
  return calls_->missing_bytes(*source_, index().trie(detail::token_place::later));
}

GRADUS_DEFINITION void grammar_matcher::rollback(std::size_t count) {
  if (count > steps()) detail::fail(failure_code::out_of_range, "rollback: cannot undo ", count, " steps of ", steps());
  for (; count > 0; --count) last_ = last_->previous;
}

GRADUS_DEFINITION detail::text_progress grammar_matcher::progress() const noexcept {
  return last_ ? last_->progress : session_->start();
}

GRADUS_DEFINITION detail::token_place grammar_matcher::place() const noexcept {
  return steps_before_opening_ == steps() ? detail::token_place::opening : detail::token_place::later;
}

GRADUS_DEFINITION match_status grammar_matcher::push(detail::text_progress reached) {
  last_ = std::make_shared<const step>(reached, last_);
  return reached.is_finished ? match_status::finished : match_status::ongoing;
}

}  // namespace gradus
