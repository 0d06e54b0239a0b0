#pragma once

#include <span>
#include <string>
#include <utility>

#include <gradus/text/parts/codec.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

/// Decodes tokens as they are generated, in constant time each. Every chunk is valid UTF-8, and without a prompt the
/// chunks join to what `tokenizer::decode` gives for all the ids.
class stream_decoder {
 public:
  /// The text continues `prompt`, and so keeps a leading space that the start of a text would lose.
  explicit stream_decoder(tokenizer source, std::span<const token_id> prompt = {}, decode_options options = {})
      : source_(std::move(source)), reader_(source_.reader(options)) {
    std::string prompt_text;
    for (const token_id id : prompt) reader_.push(id, prompt_text);
    reader_.drop_whole_characters();
  }

  /// The text that `id` makes final, which may be none.
  [[nodiscard]] std::string push(token_id id) {
    std::string chunk;
    reader_.push(id, chunk);
    return chunk;
  }

  /// What was still held back, with U+FFFD for a character that was cut off.
  [[nodiscard]] std::string finish() {
    std::string chunk;
    reader_.finish(chunk);
    return chunk;
  }

 private:
  tokenizer source_;
  detail::tokenizing::token_reader reader_;
};

}  // namespace gradus
