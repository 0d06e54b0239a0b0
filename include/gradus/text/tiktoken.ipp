#pragma once

#include <utility>

#include <gradus/text/basics/tables.hpp>
#include <gradus/text/formats/loading.hpp>
#include <gradus/text/formats/rank_file.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/text/tiktoken.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION tiktoken::tiktoken(std::shared_ptr<const detail::tokenizing::codec> codec)
    : tokenizer(std::move(codec)) {}

GRADUS_DEFINITION tiktoken::tiktoken(const token_map& ranks, const token_map& special_tokens, std::string_view pattern)
    : tiktoken(detail::tokenizing::make_codec("tiktoken", [&] {
        detail::tokenizing::token_table table(ranks.size());
        for (const auto& [bytes, rank] : ranks) detail::tokenizing::add_ranked_token(table, bytes, rank);
        return detail::tokenizing::tiktoken_parts(std::move(table), special_tokens, pattern);
      })) {}

GRADUS_DEFINITION tiktoken::token_map tiktoken::qwen_special_tokens(token_id first_id) {
  const auto tokens = detail::tokenizing::qwen_special_tokens(first_id);
  return {tokens.begin(), tokens.end()};
}

GRADUS_DEFINITION tiktoken tiktoken::load(const std::filesystem::path& file, const token_map& special_tokens,
                                          std::string_view pattern) {
  const std::string content = detail::read_text_file(file, detail::tokenizing::max_file_bytes);
  return tiktoken(detail::tokenizing::make_codec(file, [&] {
    return detail::tokenizing::tiktoken_parts(detail::tokenizing::read_ranks(content), special_tokens, pattern);
  }));
}

GRADUS_DEFINITION std::vector<token_id> tiktoken::encode_ordinary(std::string_view text) const {
  return encode(text, {.parse_special_tokens = false});
}

GRADUS_DEFINITION std::vector<token_id> tiktoken::encode_single_piece(std::string_view bytes) const {
  detail::tokenizing::token_output output{vocabulary(), false, {}};
  if (!bytes.empty()) codec_->word_encoder(output)({bytes, true});
  return std::move(output.ids);
}

}  // namespace gradus
