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

#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail::tokenizing {
class codec;
}
namespace detail::chatting {
class plain_content;
}

/// What `tokenizer::encode` does about special tokens.
struct encode_options {
  /// Put the tokenizer's own tokens round the text, such as Llama's BOS. A rendered chat has them already.
  bool add_special_tokens = true;
  /// If false, text that spells a special token is plain text. Use that for text that must not steer the model.
  bool parse_special_tokens = true;
};

/// What decoding does about special tokens.
struct decode_options {
  bool skip_special_tokens = false;  ///< Whether to leave them out of the text.
};

/// Text to token ids and back. It is immutable, cheap to copy and shareable between threads.
class tokenizer {
 public:
  using encoder = std::function<std::vector<token_id>(std::string_view, encode_options)>;  ///< Turns text into ids.

  /// Another library's tokenizer. `encode` must be safe to call from several threads. Decoding joins the tokens' bytes.
  /// \throws invalid_argument if `encode` is empty.
  tokenizer(gradus::vocabulary pieces, encoder encode);

  /// Reads a checkpoint's folder as transformers' AutoTokenizer does, or one tokenizer.json or qwen.tiktoken alone.
  /// \throws not_found if there is no such file.
  /// \throws bad_format if it is damaged.
  /// \throws unsupported if it needs a part or a file format that gradus lacks.
  /// \throws limit_exceeded if it is too large.
  /// \throws invalid_argument if it is another file of ranks, which needs `tiktoken::load`.
  [[nodiscard]] static tokenizer load(const std::filesystem::path& path);

  /// The token ids of a text.
  /// \throws invalid_argument if the text is not valid UTF-8, or has a character for which there is no token.
  /// \throws limit_exceeded if it is too long.
  [[nodiscard]] std::vector<token_id> encode(std::string_view text, encode_options options = {}) const;

  /// The text of some token ids. It is always valid UTF-8: bytes that form no character become U+FFFD. An id without a
  /// token gives nothing.
  [[nodiscard]] std::string decode(std::span<const token_id> ids, decode_options options = {}) const;

  /// The bytes of each token in the middle of a text. Special tokens hold their text, and are marked.
  [[nodiscard]] const gradus::vocabulary& vocabulary() const noexcept { return pieces_; }

  /// The bytes of each token at the start of a text, where decoding may drop the space that marks a word's start.
  [[nodiscard]] gradus::vocabulary opening_vocabulary() const;

  /// The id of a token, spelled as in the tokenizer's file: `"<|im_end|>"`, `"Ġthe"`, `"▁the"`. With another
  /// library's tokenizer, the spelling is the token's bytes.
  [[nodiscard]] std::optional<token_id> find(std::string_view token) const;

 private:
  friend class stream_decoder;
  friend class tiktoken;
  friend class detail::chatting::plain_content;

  explicit tokenizer(std::shared_ptr<const detail::tokenizing::codec> codec);

  /// The tokens that are cut out of a text before it is split into words, as a text spells them.
  [[nodiscard]] std::vector<std::pair<std::string_view, token_id>> added_tokens() const;
  [[nodiscard]] std::vector<token_id> encode_without_added_tokens(std::string_view text) const;

  std::shared_ptr<const detail::tokenizing::codec> codec_;  ///< Null with another library's tokenizer.
  gradus::vocabulary pieces_;
  encoder foreign_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/tokenizer.ipp>
#endif
