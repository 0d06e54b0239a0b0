#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/parts/added_tokens.hpp>
#include <gradus/text/parts/byte_pair_models.hpp>
#include <gradus/text/parts/decoding.hpp>
#include <gradus/text/parts/normalizers.hpp>
#include <gradus/text/parts/pre_tokenizers.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/text/parts/unigram_model.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

using word_model = std::variant<merge_list_model, ranked_bytes_model, unigram_model>;

inline const token_table& tokens_of(const word_model& model) {
  return std::visit([](const auto& chosen) -> const token_table& { return chosen.tokens(); }, model);
}

inline void check_text(std::string_view text) {
  check_text_size(text);
  if (const std::size_t valid = valid_utf8_size(text); valid < text.size()) {
    fail(failure_code::invalid_argument, "tokenizer: the text is not valid UTF-8 at byte ", valid);
  }
}

/// The special tokens that go round a text.
struct text_frame {
  std::vector<token_id> before, after;
};

/// What a tokenizer file describes, in the order in which a text meets it.
struct tokenizer_parts {
  std::vector<added_token> added_tokens;
  std::vector<normalizer> normalizers;
  std::vector<pre_tokenizer> pre_tokenizers;
  word_model model;
  text_frame frame;
  decoding_rules decoding;
  bool splits_special_tokens = false;  ///< No text becomes a special token, whatever a call asks for.
};

/// The parts at work: what the copies of a `tokenizer` share.
class codec {
 public:
  explicit codec(tokenizer_parts parts)
      : parts_(std::move(parts)), added_(parts_.added_tokens.size()), added_spellings_(parts_.added_tokens.size()) {
    std::string storage;
    for (const added_token& token : parts_.added_tokens) {
      if (added_.find(token.content) == token.id) continue;
      added_.add(token.content, token.id);
      const std::string_view spelling =
          token.normalized ? normalize(parts_.normalizers, token.content, storage) : token.content;
      added_spellings_.add(spelling, token.id);
      (token.normalized ? in_normalized_text_ : in_raw_text_).add(spelling, token);
    }
    known_ = make_vocabulary();
  }

  [[nodiscard]] const tokenizer_parts& parts() const { return parts_; }
  [[nodiscard]] const vocabulary& known() const { return known_; }

  [[nodiscard]] std::optional<token_id> id_of(std::string_view token) const {
    token_id id = added_.find(token);
    if (id == no_token) id = tokens_of(parts_.model).find(token);
    return id == no_token ? std::nullopt : std::optional(id);
  }

  [[nodiscard]] std::optional<std::string_view> token_of(token_id id) const {
    const token_table& table = added_.holds(id) ? added_spellings_ : tokens_of(parts_.model);
    return table.holds(id) ? std::optional(table[id]) : std::nullopt;
  }

  void encode(std::string_view text, token_output& output) const {
    check_text(text);
    const piece_sink encode_piece = chained(parts_.pre_tokenizers, word_encoder(output));
    const text_piece whole{text, true};
    std::string storage;
    in_raw_text_.split(text, output, [&](std::string_view raw) {
      const text_piece normal{normalize(parts_.normalizers, raw, storage), whole.narrowed_to(raw).opens_input};
      in_normalized_text_.split(normal.text, output,
                                [&](std::string_view plain) { encode_piece(normal.narrowed_to(plain)); });
    });
  }

  void encode_without_added_tokens(std::string_view text, token_output& output) const {
    check_text(text);
    std::string storage;
    const std::string_view normal = normalize(parts_.normalizers, text, storage);
    if (!normal.empty()) chained(parts_.pre_tokenizers, word_encoder(output))({normal, true});
  }

  /// The model alone, with working memory of its own.
  [[nodiscard]] piece_sink word_encoder(token_output& output) const {
    return std::visit(
        [&]<class Model>(const Model& model) -> piece_sink {
          return [&model, &output, scratch = typename Model::scratch()](text_piece word) mutable {
            check_word_size(word.text);
            model.encode(word.text, scratch, output);
          };
        },
        parts_.model);
  }

 private:
  [[nodiscard]] vocabulary make_vocabulary() const {
    const token_id end_id = std::max(added_.end_id(), tokens_of(parts_.model).end_id());
    std::vector<std::string> pieces;
    pieces.reserve(static_cast<std::size_t>(end_id));
    std::size_t total = 0;  // A decoder's replacements can make each token far longer than in the file.
    for (token_id id = 0; id < end_id; ++id) {
      const std::optional<std::string_view> token = token_of(id);
      pieces.push_back(token ? parts_.decoding.bytes_of(*token, false) : std::string());
      check_total_size(total += pieces.back().size());
    }
    std::vector<token_id> special;
    for (const added_token& token : parts_.added_tokens) {
      if (!token.special) continue;
      special.push_back(token.id);
      pieces[static_cast<std::size_t>(token.id)] = token.content;
    }
    return vocabulary(std::move(pieces), special);
  }

  tokenizer_parts parts_;
  token_table added_;
  token_table added_spellings_;  ///< What each added token matches in a text, and so what it decodes to.
  added_token_finder in_raw_text_, in_normalized_text_;
  vocabulary known_;
};

}  // namespace gradus::detail::tokenizing
