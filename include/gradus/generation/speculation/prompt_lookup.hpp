#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <gradus/generation/speculation/drafter.hpp>
#include <gradus/generation/steps/restrictions.hpp>

namespace gradus {

/// When a `prompt_lookup` guesses, and how far.
struct lookup_options {
  index_t min_match = 3;    ///< How many of the row's last tokens must have occurred before.
  index_t max_tokens = 15;  ///< The longest guess.
};

/// A drafter that guesses that the row goes on as it did where its last tokens occurred before, in the prompt or after
/// it. A longer match earns a longer guess, so a text that quotes is checked in long strides and one that does not
/// wastes little.
class prompt_lookup {
 public:
  /// From its options.
  /// \throws invalid_argument if one is not positive.
  explicit prompt_lookup(lookup_options options = {}) : options_(options) {
    detail::valid("prompt_lookup: min_match", options.min_match, options.min_match > 0, "positive");
    detail::valid("prompt_lookup: max_tokens", options.max_tokens, options.max_tokens > 0, "positive");
  }

  /// The guess for a row.
  template <class Device>
  std::vector<token_id> operator()(const draft_request<Device>& request) const {
    const auto& rows = detail::host_rows(request.context);
    const sequence_view row = rows[0];
    // An encoder's input is not among the decoder's tokens.
    const match best = std::max(longest_match(row.prompt, row.tokens), longest_match(row.tokens, row.tokens),
                                [](const match& a, const match& b) { return a.length < b.length; });
    if (best.length < options_.min_match) return {};
    const index_t earned = 1 + 2 * (best.length - options_.min_match);
    const index_t count = std::min({earned, options_.max_tokens, request.most, std::ssize(best.sequel)});
    return {best.sequel.begin(), best.sequel.begin() + count};
  }

 private:
  struct match {
    index_t length = 0;
    std::span<const token_id> sequel{};
  };

  /// Of equal matches the first wins, since it has the most after it.
  [[nodiscard]] match longest_match(std::span<const token_id> text, std::span<const token_id> row) const {
    constexpr std::size_t long_enough = 32;
    const auto tail = row.last(std::min(row.size(), std::max<std::size_t>(long_enough, options_.min_match)));
    match best;
    for (std::size_t end = 1; end < text.size(); ++end) {
      const auto before = text.first(end);
      const auto differs = std::mismatch(tail.rbegin(), tail.rend(), before.rbegin(), before.rend()).first;
      if (const index_t length = differs - tail.rbegin(); length > best.length) best = {length, text.subspan(end)};
    }
    return best;
  }

  lookup_options options_;
};

}  // namespace gradus
