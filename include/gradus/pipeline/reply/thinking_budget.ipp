#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include <gradus/generation/steps/restrictions.hpp>
#include <gradus/pipeline/reply/forced_text.hpp>
#include <gradus/pipeline/reply/thinking_budget.hpp>
#include <gradus/types/linkage.hpp>
#include <gradus/types/strings.hpp>

namespace gradus {

GRADUS_DEFINITION thinking_budget::thinking_budget(index_t tokens, reply_format format, const tokenizer& words)
    : tokens_(detail::count_of("thinking_budget", tokens)),
      format_(std::move(format)),
      pieces_(words.vocabulary()),
      closing_(detail::continuation_ids(words, format_.reasoning_close)) {}

/// It keeps no state, and reads the reasoning only in the few steps that follow the budget's end.
GRADUS_DEFINITION void thinking_budget::operator()(sequence_view row, std::span<float> scores) const {
  const index_t opening = opening_length(row.generated);
  if (opening < 0) return;
  const index_t excess = std::ssize(row.generated) - opening - tokens_;
  if (excess < 0 || excess >= std::ssize(closing_)) return;

  // The model may have begun the marker by itself.
  const std::span<const token_id> own = row.generated.first(opening + tokens_);
  index_t begun = std::min<index_t>(std::ssize(closing_) - 1, tokens_);
  while (!std::equal(own.end() - begun, own.end(), closing_.begin())) --begun;
  if (begun + excess >= std::ssize(closing_)) return;

  std::string text;
  for (const token_id id : own) text += pieces_[id];
  if (text.find(format_.reasoning_close) != std::string::npos) return;
  if (!format_.call_open.empty() && text.find(format_.call_open) != std::string::npos) return;
  detail::require_known_ids("thinking_budget", closing_, std::ssize(scores));
  std::ranges::fill(scores, -std::numeric_limits<float>::infinity());
  scores[closing_[begun + excess]] = 0;
}

GRADUS_DEFINITION index_t thinking_budget::opening_length(std::span<const token_id> generated) const {
  if (format_.starts_in_reasoning) return 0;
  std::string text;
  for (index_t count = 0; count < std::ssize(generated);) {
    text += pieces_[generated[count++]];
    if (detail::trimmed(text).starts_with(format_.reasoning_open)) return count;
    if (!format_.reasoning_open.starts_with(detail::trimmed(text))) break;
  }
  return -1;
}

}  // namespace gradus
