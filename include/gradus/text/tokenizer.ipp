#pragma once

#include <utility>

#include <gradus/text/decoding_state.hpp>
#include <gradus/text/formats/loading.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/text/parts/token_reader.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION tokenizer::tokenizer(gradus::vocabulary pieces, encoder encode)
    : pieces_(std::move(pieces)), foreign_(std::move(encode)) {
  if (!foreign_) detail::fail(failure_code::invalid_argument, "tokenizer: the encoder is empty");
}

GRADUS_DEFINITION tokenizer::tokenizer(std::shared_ptr<const detail::tokenizing::codec> codec)
    : codec_(std::move(codec)), pieces_(codec_->known()) {}

GRADUS_DEFINITION tokenizer tokenizer::load(const std::filesystem::path& path) {
  return tokenizer(detail::tokenizing::load_codec(path));
}

GRADUS_DEFINITION std::vector<token_id> tokenizer::encode(std::string_view text, encode_options options) const {
  if (foreign_) {
    detail::tokenizing::check_text(text);
    return foreign_(text, options);
  }
  const detail::tokenizing::text_frame& frame = codec_->parts().frame;
  const bool parses = options.parse_special_tokens && !codec_->parts().splits_special_tokens;
  detail::tokenizing::token_output output{vocabulary(), parses, {}};
  if (options.add_special_tokens) output.ids = frame.before;
  codec_->encode(text, output);
  if (options.add_special_tokens) output.ids.insert(output.ids.end(), frame.after.begin(), frame.after.end());
  return std::move(output.ids);
}

GRADUS_DEFINITION std::vector<std::pair<std::string_view, token_id>> tokenizer::added_tokens() const {
  std::vector<std::pair<std::string_view, token_id>> tokens;
  if (codec_) {
    for (const auto& token : codec_->parts().added_tokens) tokens.emplace_back(token.content, token.id);
    return tokens;
  }
  for (token_id id = 0; std::cmp_less(id, pieces_.size()); ++id) {
    if (pieces_.is_special(id)) tokens.emplace_back(pieces_[id], id);
  }
  return tokens;
}

GRADUS_DEFINITION std::vector<token_id> tokenizer::encode_without_added_tokens(std::string_view text) const {
  if (foreign_) return encode(text, {.add_special_tokens = false, .parse_special_tokens = false});
  detail::tokenizing::token_output output{vocabulary(), false, {}};
  codec_->encode_without_added_tokens(text, output);
  return std::move(output.ids);
}

GRADUS_DEFINITION std::string tokenizer::decode(std::span<const token_id> ids, decode_options options) const {
  detail::tokenizing::decoding_state state{.skip_special_tokens = options.skip_special_tokens};
  detail::tokenizing::token_reader reader(codec_.get(), pieces_, state);
  std::string text;
  for (const token_id id : ids) reader.push(id, text);
  reader.finish(text);
  return text;
}

GRADUS_DEFINITION vocabulary tokenizer::opening_vocabulary() const {
  if (!codec_) return pieces_;
  std::vector<std::string> pieces;
  std::vector<token_id> special;
  for (token_id id = 0; std::cmp_less(id, pieces_.size()); ++id) {
    const std::optional<std::string_view> token = pieces_.is_special(id) ? std::nullopt : codec_->token_of(id);
    pieces.push_back(token ? codec_->parts().decoding.opening_bytes_of(*token) : std::string(pieces_[id]));
    if (pieces_.is_special(id)) special.push_back(id);
  }
  return gradus::vocabulary(std::move(pieces), special);
}

GRADUS_DEFINITION std::optional<token_id> tokenizer::find(std::string_view token) const {
  if (codec_) return codec_->id_of(token);
  for (token_id id = 0; std::cmp_less(id, pieces_.size()); ++id) {
    if (pieces_[id] == token) return id;
  }
  return std::nullopt;
}

}  // namespace gradus
