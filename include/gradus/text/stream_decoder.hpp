#pragma once

#include <span>
#include <string>

#include <gradus/text/decoding_state.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail::tokenizing {
class token_reader;
}

/// Decodes tokens as they are generated, in constant time each. Every chunk is valid UTF-8, and without a prompt the
/// chunks join to what `tokenizer::decode` gives for all the ids.
class stream_decoder {
 public:
  /// Starts a text that continues `prompt`. It then keeps a leading space that the start of a text would lose.
  explicit stream_decoder(tokenizer source, std::span<const token_id> prompt = {}, decode_options options = {});

  /// Takes a token, and gives the text that it makes final, which may be none.
  [[nodiscard]] std::string push(token_id id);

  /// Ends the text, and gives what was still held back, with U+FFFD for a character that was cut off.
  [[nodiscard]] std::string finish();

 private:
  [[nodiscard]] detail::tokenizing::token_reader reader();

  tokenizer source_;
  detail::tokenizing::decoding_state state_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/stream_decoder.ipp>
#endif
