#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_trie.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

struct token_index::data {
  gradus::vocabulary tokens;
  std::vector<token_id> end_tokens;
  std::optional<gradus::vocabulary> opening;
  detail::token_trie trie{tokens, tokens, end_tokens};

  // Made on demand, since most texts continue a prompt.
  mutable std::mutex mutex;
  mutable std::optional<detail::token_trie> opening_trie;

  data(gradus::vocabulary later, std::vector<token_id> ends, std::optional<gradus::vocabulary> first)
      : tokens(std::move(later)), end_tokens(std::move(ends)), opening(std::move(first)) {}
};

GRADUS_DEFINITION token_index::token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens)
    : token_index(tokens, std::move(end_tokens), tokens) {}

GRADUS_DEFINITION token_index::token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens,
                                           gradus::vocabulary opening) {
  if (opening.size() != tokens.size()) {
    detail::fail(failure_code::invalid_argument, "token_index: there are ", opening.size(), " opening tokens for ",
                 tokens.size(), " tokens");
  }
  for (const token_id id : end_tokens) {
    if (id < 0 || std::cmp_greater_equal(id, tokens.size())) {
      detail::fail(failure_code::out_of_range, "token_index: end token ", id, " is not among the ", tokens.size(),
                   " tokens");
    }
  }
  auto differing = opening == tokens ? std::nullopt : std::optional(std::move(opening));
  data_ = std::make_shared<const data>(std::move(tokens), std::move(end_tokens), std::move(differing));
}

GRADUS_DEFINITION const vocabulary& token_index::vocabulary() const noexcept { return data_->tokens; }
GRADUS_DEFINITION std::span<const token_id> token_index::end_tokens() const noexcept { return data_->end_tokens; }
GRADUS_DEFINITION bool token_index::has_opening() const noexcept { return data_->opening.has_value(); }

GRADUS_DEFINITION const vocabulary& token_index::tokens_at(detail::token_place place) const noexcept {
  return place == detail::token_place::opening && data_->opening ? *data_->opening : data_->tokens;
}

GRADUS_DEFINITION const detail::token_trie& token_index::trie(detail::token_place place) const {
  if (place == detail::token_place::later) return data_->trie;
  const std::scoped_lock lock(data_->mutex);
  if (!data_->opening_trie) data_->opening_trie.emplace(tokens_at(place), data_->tokens, data_->end_tokens);
  return *data_->opening_trie;
}

}  // namespace gradus
