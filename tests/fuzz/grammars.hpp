#pragma once

// What the targets of text.cpp and server.cpp share.

#include <random>

#include <gradus/grammar.hpp>
#include <gradus/text/reply/format.hpp>

#include "targets.hpp"

namespace fuzz {

/// An end token, some markers, a few longer tokens, and every byte.
inline const gradus::token_index& small_index() {
  static const gradus::token_index index = [] {
    std::vector<std::string> pieces{"</s>", "<think>", "</think>", "\":", "\",\"",
                                    "\"}",  "true",    "ab",       "12",  "\xC3\xA9"};
    for (int byte = 0; byte < 256; ++byte) pieces.emplace_back(1, static_cast<char>(byte));
    const std::vector<gradus::token_id> ends{0};
    return gradus::token_index(gradus::vocabulary(pieces, ends), ends);
  }();
  return index;
}

/// Follows the masks for a while. Each must have a token, and the matcher must take what its mask allows.
inline void walk(gradus::grammar_matcher matcher, std::size_t seed) {
  std::minstd_rand engine(seed);
  for (int step = 0; step < 12 && !matcher.is_finished(); ++step) {
    const auto allowed = matcher.mask().allowed_ids();
    require(!allowed.empty() && is_accepted(matcher.accept(allowed[engine() % allowed.size()])));
  }
}

inline void walk(const gradus::grammar& rules, std::size_t seed) { walk({rules, small_index()}, seed); }

inline gradus::reply_format format_numbered(std::size_t number) {
  return {.reasoning_open = "<think>",
          .reasoning_close = "</think>",
          .starts_in_reasoning = (number & 32U) != 0,
          .calls = static_cast<gradus::call_syntax>(number % 8),
          .call_open = "<call>",
          .call_close = (number & 12U) != 0 ? "</call>" : "",
          .before_arguments = number % 8 == 3 ? "[ARGS]" : "arguments",
          .bare_call = (number & 16U) != 0};
}

}  // namespace fuzz
