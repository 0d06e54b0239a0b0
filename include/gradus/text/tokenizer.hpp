#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/formats/loading.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

struct encode_options {
  /// Put the tokenizer's own tokens round the text, such as Llama's BOS. A rendered chat has them already.
  bool add_special_tokens = true;
  /// If false, text that spells a special token is plain text. Use that for text that must not steer the model.
  bool parse_special_tokens = true;
};

struct decode_options {
  bool skip_special_tokens = false;
};

/// Text to token ids and back. It is immutable, cheap to copy and shareable between threads.
class tokenizer {
 public:
  using encoder = std::function<std::vector<token_id>(std::string_view, encode_options)>;

  /// Another library's tokenizer. `encode` must be safe to call from several threads. Decoding joins the tokens' bytes.
  tokenizer(gradus::vocabulary pieces, encoder encode) : pieces_(std::move(pieces)), foreign_(std::move(encode)) {
    if (!foreign_) detail::fail(failure_code::invalid_argument, "tokenizer: the encoder is empty");
  }

  /// Reads a tokenizer.json or a qwen.tiktoken, or a folder that holds one.
  [[nodiscard]] static tokenizer load(const std::filesystem::path& path) {
    return tokenizer(detail::tokenizing::load_codec(path));
  }

  /// `text` must be valid UTF-8.
  [[nodiscard]] std::vector<token_id> encode(std::string_view text, encode_options options = {}) const {
    if (foreign_) {
      detail::tokenizing::check_text(text);
      return foreign_(text, options);
    }
    const detail::tokenizing::text_frame& frame = codec_->parts().frame;
    detail::tokenizing::token_output output{vocabulary(), options.parse_special_tokens, {}};
    if (options.add_special_tokens) output.ids = frame.before;
    codec_->encode(text, output);
    if (options.add_special_tokens) output.ids.insert(output.ids.end(), frame.after.begin(), frame.after.end());
    return std::move(output.ids);
  }

  /// Always valid UTF-8: bytes that form no character become U+FFFD. An id without a token gives nothing.
  [[nodiscard]] std::string decode(std::span<const token_id> ids, decode_options options = {}) const {
    detail::tokenizing::token_reader reader = this->reader(options);
    std::string text;
    for (const token_id id : ids) reader.push(id, text);
    reader.finish(text);
    return text;
  }

  /// The bytes of each token in the middle of a text. Special tokens hold their text, and are marked.
  [[nodiscard]] const gradus::vocabulary& vocabulary() const noexcept { return pieces_; }

  /// The id of a token, spelled as in the tokenizer's file: `"<|im_end|>"`, `"Ġthe"`, `"▁the"`. With another
  /// library's tokenizer, the spelling is the token's bytes.
  [[nodiscard]] std::optional<token_id> find(std::string_view token) const {
    if (codec_) return codec_->id_of(token);
    for (token_id id = 0; std::cmp_less(id, pieces_.size()); ++id) {
      if (pieces_[id] == token) return id;
    }
    return std::nullopt;
  }

 private:
  friend class stream_decoder;
  friend class tiktoken;

  explicit tokenizer(std::shared_ptr<const detail::tokenizing::codec> codec)
      : codec_(std::move(codec)), pieces_(codec_->known()) {}

  [[nodiscard]] detail::tokenizing::token_reader reader(decode_options options) const {
    if (codec_) return {*codec_, options.skip_special_tokens};
    return {pieces_, options.skip_special_tokens};
  }

  std::shared_ptr<const detail::tokenizing::codec> codec_;  ///< Null with another library's tokenizer.
  gradus::vocabulary pieces_;
  encoder foreign_;
};

}  // namespace gradus
