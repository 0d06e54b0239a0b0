#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <utf8proc.h>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// SentencePiece's compiled table of replacements: the normalizer that tokenizer.json calls Precompiled.
class character_map {
 public:
  /// `blob` holds the size in bytes of a double-array trie, the trie, and replacements that each end in a zero byte.
  explicit character_map(std::string_view blob) {
    if (blob.size() < 4 || word_at(blob, 0) < 4 || word_at(blob, 0) > blob.size() - 4) {
      fail(failure_code::bad_format, "the precompiled_charsmap is cut off");
    }
    units_.resize(word_at(blob, 0) / 4);
    for (std::size_t i = 0; i < units_.size(); ++i) units_[i] = {word_at(blob, 4 + 4 * i)};
    replacements_ = blob.substr(4 + 4 * units_.size());
    if (!is_valid_utf8(replacements_)) fail(failure_code::bad_format, "the precompiled_charsmap is not UTF-8");
  }

  /// Follows the `tokenizers` library, not SentencePiece: a short grapheme cluster is replaced whole by its shortest
  /// prefix that has a rule, and any other is replaced character by character.
  std::string operator()(std::string_view text) const {
    constexpr std::size_t longest_whole_cluster = 5;
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
      std::string_view cluster = first_cluster(text);
      text.remove_prefix(cluster.size());
      if (const auto whole = cluster.size() <= longest_whole_cluster ? find(cluster) : std::nullopt) {
        result += *whole;
      } else if (cluster.size() == 1) {
        result += cluster.front();
      } else {
        while (!cluster.empty()) {
          const std::string_view character = character_at(cluster, 0);
          result += find(character).value_or(character);
          cluster.remove_prefix(character.size());
          check_text_size(result);
        }
      }
      check_text_size(result);
    }
    return result;
  }

 private:
  struct unit {
    std::uint32_t bits;

    [[nodiscard]] std::uint32_t label() const { return bits & 0x800000FF; }
    [[nodiscard]] bool ends_key() const { return (bits & 0x100) != 0; }
    [[nodiscard]] std::uint32_t offset() const { return bits >> 10 << ((bits & 0x200) != 0 ? 8 : 0); }
    [[nodiscard]] std::uint32_t value() const { return bits & 0x7FFFFFFF; }
  };

  static std::uint32_t word_at(std::string_view blob, std::size_t at) {
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < 4; ++i) word |= std::uint32_t{byte_at(blob, at + i)} << 8 * i;
    return word;
  }

  static std::string_view first_cluster(std::string_view text) {
    if (text.size() > 1 && byte_at(text, 0) < 0x80 && byte_at(text, 1) < 0x80) {
      return text.substr(0, text.starts_with("\r\n") ? 2 : 1);
    }
    utf8proc_int32_t state = 0;
    std::string_view previous = character_at(text, 0);
    std::size_t size = previous.size();
    while (size < text.size()) {
      const std::string_view next = character_at(text, size);
      if (utf8proc_grapheme_break_stateful(code_point_of(previous), code_point_of(next), &state)) break;
      size += next.size();
      previous = next;
    }
    return text.substr(0, size);
  }

  /// The replacement of the shortest prefix of `key` that has one.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const {
    std::size_t node = units_.front().offset();
    for (std::size_t at = 0; at < key.size() && key[at] != '\0'; ++at) {
      node ^= byte_at(key, at);
      if (node >= units_.size() || units_[node].label() != byte_at(key, at)) break;
      const unit reached = units_[node];
      node ^= reached.offset();
      if (reached.ends_key()) return replacement_at(node);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string_view replacement_at(std::size_t leaf) const {
    const std::size_t start = leaf < units_.size() ? units_[leaf].value() : replacements_.size();
    if (start >= replacements_.size() || is_continuation(byte_at(replacements_, start))) {
      fail(failure_code::bad_format, "tokenizer: a rule of its precompiled_charsmap has no replacement");
    }
    const std::string_view replacement = replacements_.c_str() + start;
    check_token_size(replacement);
    return replacement;
  }

  std::vector<unit> units_;
  std::string replacements_;
};

}  // namespace gradus::detail::tokenizing
