#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail {

class mask_builder;
struct token_set;

inline void check_score_count(std::size_t scores, std::size_t tokens) {
  if (scores < tokens) {
    fail(failure_code::shape_mismatch, "grammar: there are ", scores, " logits for a vocabulary of ", tokens,
         " tokens");
  }
}

}  // namespace detail

/// The tokens that may come next. It is immutable, cheap to copy and shareable between threads.
class token_mask {
 public:
  /// A key for caches: within a process, masks with the same id hold the same tokens. It is never 0.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

  /// The size of the vocabulary.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// How many words of 32 bits hold it.
  [[nodiscard]] std::size_t word_count() const noexcept { return (size() + 31) / 32; }

  /// Sets bit `id % 32` of `words[id / 32]` for each allowed token, and clears all the others, spare words included.
  /// \throws shape_mismatch if there are fewer words than `word_count()`.
  void write(std::span<std::uint32_t> words) const;

  /// What `write` writes, as a vector.
  [[nodiscard]] std::vector<std::uint32_t> words() const;

  /// Whether a token may come next.
  [[nodiscard]] bool allows(token_id token) const noexcept;

  /// Whether it allows no token at all.
  [[nodiscard]] bool empty() const noexcept;

  /// The tokens that may come next, in ascending order.
  [[nodiscard]] std::vector<token_id> allowed_ids() const { return ids_where(true); }

  /// The others, in ascending order.
  [[nodiscard]] std::vector<token_id> disallowed_ids() const { return ids_where(false); }

  /// Sets to minus infinity the logits of the other tokens, and any logits past the end of the vocabulary.
  /// \throws shape_mismatch if there are fewer logits than tokens.
  void apply(std::span<float> logits) const;

 private:
  friend class detail::mask_builder;

  token_mask(std::size_t size, detail::token_set tokens);

  [[nodiscard]] std::vector<token_id> ids_where(bool allowed) const;

  std::uint64_t id_;
  std::size_t size_;
  std::shared_ptr<const detail::token_set> tokens_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/grammar/token_mask.ipp>
#endif
