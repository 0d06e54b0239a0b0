#pragma once

#include <memory>
#include <span>
#include <vector>

#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail {
class mask_builder;
class token_trie;

/// Where a token stands in a text, which may change its bytes.
enum class token_place { opening, later };
}  // namespace detail

/// A vocabulary, arranged for making masks. Make it once per tokenizer: it serves every grammar. It is immutable, cheap
/// to copy and shareable between threads.
class token_index {
 public:
  /// From a tokenizer's vocabulary. `end_tokens` are the ids that end a text (EOS). No other special token is ever
  /// allowed.
  /// \throws out_of_range if an end token is outside the vocabulary.
  explicit token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens = {});

  /// For a tokenizer that decodes the first token of a text differently: `opening` is its `opening_vocabulary()`.
  /// `grammar_matcher::following` says where that applies.
  /// \throws invalid_argument if the two vocabularies differ in size.
  /// \throws out_of_range if an end token is outside them.
  token_index(gradus::vocabulary tokens, std::vector<token_id> end_tokens, gradus::vocabulary opening);

  /// The vocabulary that it was made from.
  [[nodiscard]] const gradus::vocabulary& vocabulary() const noexcept;

  /// The ids that end a text.
  [[nodiscard]] std::span<const token_id> end_tokens() const noexcept;

 private:
  friend class detail::mask_builder;
  friend class grammar_matcher;

  struct data;

  [[nodiscard]] bool has_opening() const noexcept;
  [[nodiscard]] const gradus::vocabulary& tokens_at(detail::token_place place) const noexcept;
  [[nodiscard]] const detail::token_trie& trie(detail::token_place place) const;

  std::shared_ptr<const data> data_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/grammar/token_index.ipp>
#endif
