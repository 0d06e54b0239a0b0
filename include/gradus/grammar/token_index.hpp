#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/grammar/token_trie.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail {
class mask_builder;
}

/// A vocabulary, arranged for making masks. Make it once per tokenizer: it serves every grammar. It is immutable, cheap
/// to copy and shareable between threads.
class token_index {
 public:
  /// `end_tokens` are the ids that end a text (EOS). No other special token is ever allowed.
  explicit token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens = {}) {
    for (const token_id id : end_tokens) {
      if (id < 0 || std::cmp_greater_equal(id, tokens.size())) {
        detail::fail(failure_code::out_of_range, "token_index: end token ", id, " is not among the ", tokens.size(),
                     " tokens");
      }
    }
    detail::token_trie trie(tokens, end_tokens);
    data_ = std::make_shared<const data>(data{std::move(tokens), std::move(end_tokens), std::move(trie)});
  }

  [[nodiscard]] const gradus::vocabulary& vocabulary() const noexcept { return data_->tokens; }
  [[nodiscard]] std::span<const token_id> end_tokens() const noexcept { return data_->end_tokens; }

 private:
  friend class detail::mask_builder;

  struct data {
    gradus::vocabulary tokens;
    std::vector<token_id> end_tokens;
    detail::token_trie trie;
  };

  std::shared_ptr<const data> data_;
};

}  // namespace gradus
