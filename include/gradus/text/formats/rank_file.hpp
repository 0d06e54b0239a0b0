#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <utf8proc.h>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/pattern.hpp>
#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/text/qwen_pattern.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

inline void add_ranked_token(token_table& ranks, std::string_view bytes, token_id rank) {
  if (bytes.empty()) fail(failure_code::bad_format, "the token of rank ", rank, " is empty");
  if (const token_id earlier = ranks.find(bytes); earlier != no_token) {
    fail(failure_code::bad_format, "the ranks ", earlier, " and ", rank, " have the same token");
  }
  ranks.add(bytes, rank);
}

/// Takes the first run of characters other than blanks off `line`.
inline std::string_view take_field(std::string_view& line) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  const auto first = std::find_if_not(line.begin(), line.end(), is_blank);
  const auto last = std::find_if(first, line.end(), is_blank);
  line = {last, line.end()};
  return {first, last};
}

/// A tiktoken file: on each line a token's bytes in base64, and its rank.
inline token_table read_ranks(std::string_view text) {
  const auto line_count = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')) + 1;
  token_table ranks(std::min<std::size_t>(line_count, max_token_count));
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string_view token = take_field(line);
    if (token.empty()) continue;

    const std::optional<std::string> bytes = bytes_of_base64(token);
    const std::string_view digits = take_field(line);
    token_id rank = no_token;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), rank);
    if (!bytes || error != std::errc() || end != digits.data() + digits.size() || !take_field(line).empty()) {
      fail(failure_code::bad_format, "line ", number, " must be a token in base64, a space and a rank");
    }
    add_ranked_token(ranks, *bytes, rank);
  }
  return ranks;
}

/// `special_tokens` is a range of pairs of text and id.
template <class SpecialTokens>
tokenizer_parts tiktoken_parts(token_table ranks, const SpecialTokens& special_tokens, std::string_view word_pattern) {
  if (ranks.end_id() == 0) fail(failure_code::bad_format, "there are no ranked tokens");
  std::vector<added_token> added;
  for (const auto& [content, id] : special_tokens) {
    if (content.empty() || !is_valid_utf8(content)) {
      fail(failure_code::bad_format, "special token ", id, " must be UTF-8 text, and not empty");
    }
    if (ranks.holds(id)) fail(failure_code::bad_format, "the id ", id, " of \"", content, "\" is also a rank");
    added.push_back({.content = content, .id = id, .special = true, .normalized = true});
  }
  const split_by_pattern keep_matches{pattern(word_pattern, pattern_syntax::rust), split_behavior::removed, true};
  return {std::move(added), {}, {keep_matches}, ranked_bytes_model(std::move(ranks)), {}, {}};
}

inline std::vector<std::pair<std::string, token_id>> qwen_special_tokens(token_id first_id) {
  constexpr int extra_count = 205;
  std::vector<std::pair<std::string, token_id>> tokens;
  for (const char* name : {"<|endoftext|>", "<|im_start|>", "<|im_end|>"}) tokens.emplace_back(name, first_id++);
  for (int extra = 0; extra < extra_count; ++extra) tokens.emplace_back(concat("<|extra_", extra, "|>"), first_id++);
  return tokens;
}

/// qwen.tiktoken has only the ranks. The rest is in the code of Qwen's tokenizer, which also brings text to NFC.
inline tokenizer_parts read_qwen_tiktoken(std::string_view text) {
  token_table ranks = read_ranks(text);
  const auto special_tokens = qwen_special_tokens(ranks.end_id());
  tokenizer_parts parts = tiktoken_parts(std::move(ranks), special_tokens, qwen_pattern);
  parts.normalizers.emplace_back(unicode_form(UTF8PROC_COMPOSE));
  return parts;
}

}  // namespace gradus::detail::tokenizing
