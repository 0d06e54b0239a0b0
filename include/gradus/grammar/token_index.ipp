#pragma once

#include <utility>

#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_trie.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

struct token_index::data {
  gradus::vocabulary tokens;
  std::vector<token_id> end_tokens;
  detail::token_trie trie;
};

GRADUS_DEFINITION token_index::token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens) {
  for (const token_id id : end_tokens) {
    if (id < 0 || std::cmp_greater_equal(id, tokens.size())) {
      detail::fail(failure_code::out_of_range, "token_index: end token ", id, " is not among the ", tokens.size(),
                   " tokens");
    }
  }
  detail::token_trie arranged(tokens, end_tokens);
  data_ = std::make_shared<const data>(data{std::move(tokens), std::move(end_tokens), std::move(arranged)});
}

GRADUS_DEFINITION const vocabulary& token_index::vocabulary() const noexcept { return data_->tokens; }
GRADUS_DEFINITION std::span<const token_id> token_index::end_tokens() const noexcept { return data_->end_tokens; }
GRADUS_DEFINITION const detail::token_trie& token_index::trie() const noexcept { return data_->trie; }

}  // namespace gradus
