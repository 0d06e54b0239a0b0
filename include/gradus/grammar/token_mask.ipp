#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <utility>

#include <gradus/grammar/token_mask.hpp>
#include <gradus/grammar/token_set.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

inline std::atomic<std::uint64_t> last_mask_id = 0;

/// Masks those of up to 32 logits whose bits are clear.
inline void apply_mask_word(std::uint32_t allowed, std::span<float> group) {
  constexpr float masked = -std::numeric_limits<float>::infinity();
  if (allowed == 0) {
    std::fill(group.begin(), group.end(), masked);
    return;
  }
  for (std::uint32_t rest = ~allowed; rest != 0; rest &= rest - 1) {
    if (const auto bit = static_cast<std::size_t>(std::countr_zero(rest)); bit < group.size()) group[bit] = masked;
  }
}

}  // namespace detail

GRADUS_DEFINITION token_mask::token_mask(std::size_t size, detail::token_set tokens)
    : id_(++detail::last_mask_id), size_(size), tokens_(std::make_shared<const detail::token_set>(std::move(tokens))) {}

GRADUS_DEFINITION void token_mask::write(std::span<std::uint32_t> words) const {
  if (words.size() < word_count()) {
    detail::fail(failure_code::shape_mismatch, "grammar: there are ", words.size(), " words for a mask of ",
                 word_count());
  }
  tokens_->write(words);
}

GRADUS_DEFINITION std::vector<std::uint32_t> token_mask::words() const {
  std::vector<std::uint32_t> result(word_count());
  write(result);
  return result;
}

GRADUS_DEFINITION bool token_mask::allows(token_id token) const noexcept {
  if (token < 0 || std::cmp_greater_equal(token, size())) return false;
  const auto& [many, few] = *tokens_;
  const auto bit = static_cast<std::size_t>(token);
  return (many && ((*many)[bit / 32] >> bit % 32 & 1U) != 0) || std::find(few.begin(), few.end(), token) != few.end();
}

GRADUS_DEFINITION bool token_mask::empty() const noexcept {
  const auto& [many, few] = *tokens_;
  return few.empty() &&
         (!many || std::all_of(many->begin(), many->end(), [](std::uint32_t word) { return word == 0; }));
}

GRADUS_DEFINITION void token_mask::apply(std::span<float> logits) const {
  detail::check_score_count(logits.size(), size());
  std::array<std::uint32_t, 1024> words;  // A piece at a time, so that nothing is allocated.
  for (std::size_t word = 0; !logits.empty(); ++word) {
    if (word % words.size() == 0) tokens_->write(words, word);
    const std::span<float> group = logits.first(std::min<std::size_t>(32, logits.size()));
    detail::apply_mask_word(words[word % words.size()], group);
    logits = logits.subspan(group.size());
  }
}

GRADUS_DEFINITION std::vector<token_id> token_mask::ids_where(bool allowed) const {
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

}  // namespace gradus
