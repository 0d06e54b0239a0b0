#pragma once

#include <utility>

#include <gradus/text/parts/token_reader.hpp>
#include <gradus/text/stream_decoder.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION detail::tokenizing::token_reader stream_decoder::reader() {
  return {source_.codec_.get(), source_.pieces_, state_};
}

GRADUS_DEFINITION stream_decoder::stream_decoder(tokenizer source, std::span<const token_id> prompt,
                                                 decode_options options)
    : source_(std::move(source)), state_{.skip_special_tokens = options.skip_special_tokens} {
  std::string prompt_text;
  for (const token_id id : prompt) reader().push(id, prompt_text);
  reader().drop_whole_characters();
}

GRADUS_DEFINITION std::string stream_decoder::push(token_id id) {
  std::string chunk;
  reader().push(id, chunk);
  return chunk;
}

GRADUS_DEFINITION std::string stream_decoder::finish() {
  std::string chunk;
  reader().finish(chunk);
  return chunk;
}

}  // namespace gradus
