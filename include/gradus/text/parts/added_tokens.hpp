#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <utf8proc.h>

#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

/// A token that is cut out of the text before the model sees it.
struct added_token {
  std::string content;
  token_id id = no_token;
  bool special = false;
  bool normalized = false;   ///< It is looked for after the normalizer has run.
  bool single_word = false;  ///< It does not count next to a word character.
  bool strip_left = false;   ///< It takes in the white space before it.
  bool strip_right = false;
};

/// Letters, marks, digits, connectors such as the underscore, and the two joiners.
inline bool is_word_character(std::string_view character) {
  const utf8proc_int32_t point = code_point_of(character);
  const utf8proc_category_t category = utf8proc_category(point);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) || category == UTF8PROC_CATEGORY_PC ||
         point == 0x200C || point == 0x200D;
}

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class added_token_finder {
 public:
  /// `spelling` is the token's content as the searched text would hold it.
  void add(std::string_view spelling, const added_token& token) {
    if (spelling.empty()) return;
    spellings_.add(spelling, static_cast<std::int32_t>(tokens_.size()));
    tokens_.push_back(token);
    starts_token_[byte_at(spelling, 0)] = true;
  }

  /// Appends the tokens to `output`, and calls `encode_plain(part)` for the text between them, if any, in order.
  template <class Encoder>
  void split(std::string_view text, token_output& output, Encoder encode_plain) const {
    std::size_t done = 0;
    for (match found = next_match(text, 0); found.token != nullptr; found = next_match(text, found.end)) {
      const added_token& token = *found.token;
      if (!output.accepts(token.id) || (token.single_word && touches_word(text, found))) continue;

      std::string_view before = text.substr(done, std::max(found.begin, done) - done);
      if (token.strip_left) before = without_trailing_space(before);
      if (!before.empty()) encode_plain(before);
      output.ids.push_back(token.id);
      done = token.strip_right ? text.size() - without_leading_space(text.substr(std::max(found.end, done))).size()
                               : found.end;
    }
    if (done < text.size()) encode_plain(text.substr(done));
  }

 private:
  struct match {
    const added_token* token = nullptr;
    std::size_t begin = 0, end = 0;
  };

  [[nodiscard]] match next_match(std::string_view text, std::size_t from) const {
    match longest;
    if (tokens_.empty()) return longest;
    for (std::size_t at = from; at < text.size() && longest.token == nullptr; ++at) {
      if (!starts_token_[byte_at(text, at)]) continue;
      spellings_.for_each_prefix(text.substr(at), [&](std::size_t size, std::int32_t index) {
        longest = {&tokens_[static_cast<std::size_t>(index)], at, at + size};
      });
    }
    return longest;
  }

  static bool touches_word(std::string_view text, match found) {
    return (found.begin > 0 && is_word_character(character_before(text, found.begin))) ||
           (found.end < text.size() && is_word_character(character_at(text, found.end)));
  }

  std::vector<added_token> tokens_;
  prefix_tree spellings_;
  std::array<bool, 256> starts_token_{};
};

}  // namespace gradus::detail::tokenizing
