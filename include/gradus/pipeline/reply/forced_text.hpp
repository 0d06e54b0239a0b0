#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/generation/speculation/drafter.hpp>
#include <gradus/grammar/matcher.hpp>
#include <gradus/text/tokenizer.hpp>

namespace gradus {

/// A drafter that guesses the text which a grammar leaves no choice about, such as the keys of a strict schema, so that
/// one call of the model reads it all. Where blanks are optional, it guesses those that the text had last time. Like
/// any drafter it changes no token. Give each call a copy.
class forced_text {
 public:
  /// `matcher` is the one that the call is held to.
  forced_text(grammar_matcher matcher, tokenizer words);

  /// The guess for a row.
  template <class Device>
  std::vector<token_id> operator()(const draft_request<Device>& request) {
    const auto& rows = detail::host_rows(request.context);
    return guess(rows[0]);
  }

 private:
  std::vector<token_id> guess(const sequence_view& row);
  void follow(const sequence_view& row);
  [[nodiscard]] std::string text_ahead() const;
  [[nodiscard]] std::string usual_blanks(char before) const;

  grammar_matcher matcher_;
  tokenizer words_;
  std::size_t followed_ = 0;
  std::string text_;
};

namespace detail {

/// The tokens of a text that continues another, and so gets no space in front.
std::vector<token_id> continuation_ids(const tokenizer& words, std::string_view text);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/reply/forced_text.ipp>
#endif
