#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <gradus/text/qwen_pattern.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

/// A tokenizer made of ranked byte strings, special tokens and a pattern that matches words.
/// It has no state of its own, so nothing is lost when it is copied into a `tokenizer`.
class tiktoken : public tokenizer {
 public:
  using token_map = std::unordered_map<std::string, token_id>;  ///< From a token's bytes to its id.

  /// The pattern by which Qwen splits a text into words.
  static constexpr std::string_view qwen_pattern = detail::tokenizing::qwen_pattern;

  /// Qwen's special tokens. They are `<|endoftext|>`, `<|im_start|>`, `<|im_end|>` and 205 spare tokens, by default
  /// with the ids that Qwen gives them.
  [[nodiscard]] static token_map qwen_special_tokens(token_id first_id = 151643);

  /// Reads the ranks from a file whose lines each hold a token in base64 and its rank. It also fails as the constructor
  /// does.
  /// \throws not_found if there is no such file.
  /// \throws bad_format if a line is malformed.
  [[nodiscard]] static tiktoken load(const std::filesystem::path& file, const token_map& special_tokens,
                                     std::string_view pattern);

  /// From a table. `ranks` maps a token's bytes to its id. Lower ids merge first.
  /// \throws bad_format if the pattern is not valid, a token is empty, or two have one id.
  /// \throws unsupported if the pattern uses a feature that gradus lacks.
  /// \throws limit_exceeded if an id or a token is too large.
  tiktoken(const token_map& ranks, const token_map& special_tokens, std::string_view pattern);

  /// As `encode`, but text that spells a special token is plain text.
  [[nodiscard]] std::vector<token_id> encode_ordinary(std::string_view text) const;

  /// Merges any bytes as one word, without the pattern and the special tokens.
  /// \throws invalid_argument if a byte has no token.
  [[nodiscard]] std::vector<token_id> encode_single_piece(std::string_view bytes) const;

 private:
  explicit tiktoken(std::shared_ptr<const detail::tokenizing::codec> codec);
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/tiktoken.ipp>
#endif
