#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail {

class mask_builder;

/// Most masks are a few tokens, or a set that many masks share and a few tokens more. Holding them so spares a
/// vocabulary's worth of memory for each state.
struct token_set {
  std::shared_ptr<const std::vector<std::uint32_t>> many;
  std::vector<token_id> few;  ///< In no order, and perhaps repeated.

  /// Whether a list of so many tokens is cheaper to keep and write than their bits.
  static constexpr bool is_few(std::size_t count, std::size_t words) { return count <= words / 8; }

  [[nodiscard]] std::size_t own_bytes() const { return 4 * (few.size() + (many.use_count() == 1 ? many->size() : 0)); }

  /// Writes the words from `first_word` on.
  void write(std::span<std::uint32_t> words, std::size_t first_word = 0) const {
    auto rest = words.begin();
    if (many && first_word < many->size()) {
      rest = std::copy_n(many->data() + first_word, std::min(words.size(), many->size() - first_word), rest);
    }
    std::fill(rest, words.end(), 0U);
    for (const token_id id : few) {
      const std::size_t word = static_cast<std::size_t>(id) / 32 - first_word;
      if (word < words.size()) words[word] |= 1U << static_cast<unsigned>(id) % 32;
    }
  }
};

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
  [[nodiscard]] std::uint64_t id() const noexcept { return data_->id; }

  /// The size of the vocabulary.
  [[nodiscard]] std::size_t size() const noexcept { return data_->size; }
  [[nodiscard]] std::size_t word_count() const noexcept { return (size() + 31) / 32; }

  /// Sets bit `id % 32` of `words[id / 32]` for each allowed token, and clears all the others, spare words included.
  void write(std::span<std::uint32_t> words) const {
    if (words.size() < word_count()) {
      detail::fail(failure_code::shape_mismatch, "grammar: there are ", words.size(), " words for a mask of ",
                   word_count());
    }
    data_->tokens.write(words);
  }

  [[nodiscard]] std::vector<std::uint32_t> words() const {
    std::vector<std::uint32_t> result(word_count());
    write(result);
    return result;
  }

  [[nodiscard]] bool allows(token_id token) const noexcept {
    if (token < 0 || std::cmp_greater_equal(token, size())) return false;
    const auto& [many, few] = data_->tokens;
    const auto bit = static_cast<std::size_t>(token);
    return (many && ((*many)[bit / 32] >> bit % 32 & 1U) != 0) || std::find(few.begin(), few.end(), token) != few.end();
  }

  /// In ascending order.
  [[nodiscard]] std::vector<token_id> allowed_ids() const { return ids_where(true); }
  [[nodiscard]] std::vector<token_id> disallowed_ids() const { return ids_where(false); }

  /// Sets to minus infinity the logits of the other tokens, and any logits past the end of the vocabulary.
  void apply(std::span<float> logits) const {
    detail::check_score_count(logits.size(), size());
    std::array<std::uint32_t, 1024> words;  // A piece at a time, so that nothing is allocated.
    for (std::size_t word = 0; !logits.empty(); ++word) {
      if (word % words.size() == 0) data_->tokens.write(words, word);
      const std::span<float> group = logits.first(std::min<std::size_t>(32, logits.size()));
      apply_word(words[word % words.size()], group);
      logits = logits.subspan(group.size());
    }
  }

 private:
  friend class detail::mask_builder;

  struct data {
    std::uint64_t id;
    std::size_t size;
    detail::token_set tokens;
  };

  token_mask(std::size_t size, detail::token_set tokens) {
    static std::atomic<std::uint64_t> last_id = 0;
    data_ = std::make_shared<const data>(data{++last_id, size, std::move(tokens)});
  }

  static void apply_word(std::uint32_t allowed, std::span<float> group) {
    constexpr float masked = -std::numeric_limits<float>::infinity();
    if (allowed == 0) {
      std::fill(group.begin(), group.end(), masked);
      return;
    }
    for (std::uint32_t rest = ~allowed; rest != 0; rest &= rest - 1) {
      if (const auto bit = static_cast<std::size_t>(std::countr_zero(rest)); bit < group.size()) group[bit] = masked;
    }
  }

  [[nodiscard]] std::vector<token_id> ids_where(bool allowed) const {
    const std::vector<std::uint32_t> bits = words();
    std::vector<token_id> ids;
    for (std::size_t word = 0; word < bits.size(); ++word) {
      for (std::uint32_t rest = allowed ? bits[word] : ~bits[word]; rest != 0; rest &= rest - 1) {
        const std::size_t id = 32 * word + static_cast<std::size_t>(std::countr_zero(rest));
        if (id < size()) ids.push_back(static_cast<token_id>(id));
      }
    }
    return ids;
  }

  std::shared_ptr<const data> data_;
};

}  // namespace gradus
