#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <gradus/text/basics/tables.hpp>
#include <gradus/text/formats/loading.hpp>
#include <gradus/text/formats/rank_file.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

/// A tokenizer made of ranked byte strings, special tokens and a pattern that matches words.
/// It has no state of its own, so nothing is lost when it is copied into a `tokenizer`.
class tiktoken : public tokenizer {
 public:
  using token_map = std::unordered_map<std::string, token_id>;

  static constexpr std::string_view qwen_pattern = detail::tokenizing::qwen_pattern;

  /// `<|endoftext|>`, `<|im_start|>`, `<|im_end|>` and 205 spare tokens, by default with the ids that Qwen gives them.
  [[nodiscard]] static token_map qwen_special_tokens(token_id first_id = 151643) {
    const auto tokens = detail::tokenizing::qwen_special_tokens(first_id);
    return {tokens.begin(), tokens.end()};
  }

  /// Reads the ranks from a file whose lines each hold a token in base64 and its rank.
  [[nodiscard]] static tiktoken load(const std::filesystem::path& file, const token_map& special_tokens,
                                     std::string_view pattern) {
    const detail::tokenizing::mapped_text content(file);
    return tiktoken(detail::tokenizing::make_codec(file, [&] {
      return detail::tokenizing::tiktoken_parts(detail::tokenizing::read_ranks(content.text()), special_tokens,
                                                pattern);
    }));
  }

  /// `ranks` maps a token's bytes to its id. Lower ids merge first.
  tiktoken(const token_map& ranks, const token_map& special_tokens, std::string_view pattern)
      : tiktoken(detail::tokenizing::make_codec("tiktoken", [&] {
          detail::tokenizing::token_table table(ranks.size());
          for (const auto& [bytes, rank] : ranks) detail::tokenizing::add_ranked_token(table, bytes, rank);
          return detail::tokenizing::tiktoken_parts(std::move(table), special_tokens, pattern);
        })) {}

  /// Treats special-token text as plain text.
  [[nodiscard]] std::vector<token_id> encode_ordinary(std::string_view text) const {
    return encode(text, {.parse_special_tokens = false});
  }

  /// Merges any bytes as one word, without the pattern and the special tokens.
  [[nodiscard]] std::vector<token_id> encode_single_piece(std::string_view bytes) const {
    detail::tokenizing::token_output output{vocabulary(), false, {}};
    if (!bytes.empty()) codec_->word_encoder(output)({bytes, true});
    return std::move(output.ids);
  }

 private:
  explicit tiktoken(std::shared_ptr<const detail::tokenizing::codec> codec) : tokenizer(std::move(codec)) {}
};

}  // namespace gradus
