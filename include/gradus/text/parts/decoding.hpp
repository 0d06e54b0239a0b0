#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// A chain of decoders, reduced to rules under which no token changes the text before it. That is what lets text be
/// streamed, and lets a vocabulary give each token's bytes.
struct decoding_rules {
  struct replacement {
    std::string from, to, to_in_first_token;
  };

  enum class byte_form { none, letters, tokens };

  bool join_with_spaces = false;
  std::vector<replacement> replacements{};
  byte_form bytes = byte_form::none;
  std::string stripped{};  ///< Up to `strip_count` of these are dropped from the start of the text.
  std::size_t strip_count = 0;

  [[nodiscard]] bool is_byte_token(std::string_view token) const {
    return bytes == byte_form::tokens && byte_of_token(token);
  }

  [[nodiscard]] std::string bytes_of(std::string_view token, bool is_first) const {
    if (join_with_spaces) return concat(is_first ? "" : " ", token);
    if (is_byte_token(token)) return {*byte_of_token(token)};

    std::string replaced;
    for (const replacement& rule : replacements) {
      std::string next;
      append_replacing(next, token, rule.from, is_first ? rule.to_in_first_token : rule.to);
      check_token_size(next);
      replaced = std::move(next);
      token = replaced;
    }
    std::optional<std::string> raw = bytes == byte_form::letters ? bytes_of_letters(token) : std::nullopt;
    return raw ? std::move(*raw) : std::string(token);
  }

  /// What is left of a token with which a text starts.
  [[nodiscard]] std::string opening_bytes_of(std::string_view token) const {
    std::string opening = bytes_of(token, true);
    for (std::size_t i = 0; i < strip_count && opening.starts_with(stripped); ++i) opening.erase(0, stripped.size());
    return opening;
  }
};

}  // namespace gradus::detail::tokenizing
