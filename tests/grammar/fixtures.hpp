#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar.hpp>

#include "support/catch.hpp"

namespace fixtures {

/// The 256 bytes under their own values as ids, then `more`, then the end token.
inline gradus::token_index index_with(std::vector<std::string> more = {}) {
  std::vector<std::string> pieces;
  pieces.reserve(257 + more.size());
  for (int byte = 0; byte < 256; ++byte) pieces.emplace_back(1, static_cast<char>(byte));
  pieces.insert(pieces.end(), more.begin(), more.end());
  pieces.emplace_back("</s>");
  const std::vector end{static_cast<gradus::token_id>(pieces.size() - 1)};
  return gradus::token_index(gradus::vocabulary(std::move(pieces), end), end);
}

inline const gradus::token_index& byte_index() {
  static const gradus::token_index index = index_with();
  return index;
}

/// Feeds a text through the masks, a byte at a time. False as soon as one is not allowed.
inline bool feed(gradus::grammar_matcher& matcher, std::string_view text) {
  for (const char c : text) {
    const gradus::token_id token = static_cast<unsigned char>(c);
    const bool is_allowed = matcher.mask().allows(token);
    if (is_allowed != is_accepted(matcher.accept(token))) FAIL("the mask and `accept` disagree in " << text);
    if (!is_allowed) return false;
  }
  return true;
}

using texts = std::initializer_list<std::string_view>;

/// `complete` texts are whole, `partial` ones can still become so, and `rejected` ones fail at their last byte.
inline void check_texts(const gradus::grammar& language, texts complete, texts partial, texts rejected) {
  const gradus::grammar_matcher start(language, byte_index());
  for (const auto& [list, is_complete] : {std::pair{complete, true}, std::pair{partial, false}}) {
    for (const std::string_view text : list) {
      CAPTURE(text);
      gradus::grammar_matcher matcher = start;
      CHECK(feed(matcher, text));
      CHECK(matcher.is_complete() == is_complete);
    }
  }
  for (const std::string_view text : rejected) {
    CAPTURE(text);
    gradus::grammar_matcher matcher = start;
    CHECK_FALSE(feed(matcher, text));
    CHECK(matcher.steps() == text.size() - 1);
  }
}

inline std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (; count > 0; --count) result += text;
  return result;
}

}  // namespace fixtures
