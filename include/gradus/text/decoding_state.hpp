#pragma once

#include <cstddef>
#include <string>

namespace gradus::detail::tokenizing {

/// All that decoding carries from one token to the next. It is a plain value, so that a `stream_decoder` is one too.
struct decoding_state {
  bool skip_special_tokens = false;
  bool at_start = true;
  std::size_t strips_used = 0;  ///< Of those that the decoder may make at the start of the text.
  std::string held{};           ///< Bytes that later tokens could still change.
};

}  // namespace gradus::detail::tokenizing
