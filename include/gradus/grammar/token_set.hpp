#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <gradus/types/vocabulary.hpp>

namespace gradus::detail {

/// Most masks are a few tokens, or a set that many masks share and a few tokens more. Holding them so spares a
/// vocabulary's worth of memory for each state.
struct token_set {
  std::shared_ptr<const std::vector<std::uint32_t>> many;
  std::vector<token_id> few;  ///< In no order, and perhaps repeated.

  /// Whether a list of so many tokens is cheaper to keep and write than their bits.
  static constexpr bool is_few(std::size_t count, std::size_t words) { return count <= words / 8; }

  [[nodiscard]] std::size_t own_bytes() const { return 4 * few.size(); }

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

}  // namespace gradus::detail
