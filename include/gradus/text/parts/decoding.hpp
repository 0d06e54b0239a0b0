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
  std::vector<replacement> replacements;
  byte_form bytes = byte_form::none;
  std::string stripped;  ///< Up to `strip_count` of these are dropped from the start of the text.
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
};

/// Turns the bytes of successive tokens into valid UTF-8, holding back what later tokens could still change.
class text_assembler {
 public:
  /// `rules` must outlive it.
  explicit text_assembler(const decoding_rules& rules) : rules_(&rules), strips_left_(rules.strip_count) {}

  void push(std::string_view bytes, bool is_byte_token, std::string& text) {
    if (is_byte_token) {
      held_ += bytes;
      return;
    }
    if (holds_byte_tokens()) finish(text);
    const std::size_t start = text.size();
    held_ += bytes;
    held_.erase(0, append_repaired(text, held_));
    strip(text, start);
  }

  void finish(std::string& text) {
    const std::size_t start = text.size();
    if (is_valid_utf8(held_)) {
      text += held_;
    } else {
      // One bad byte spoils a whole run of byte tokens, which is why the run is held until it ends.
      for (std::size_t i = holds_byte_tokens() ? held_.size() : 1; i > 0; --i) text += replacement_character;
    }
    held_.clear();
    strip(text, start);
  }

  /// Forgets what is held, but for a character that is not yet whole.
  void drop_whole_characters() {
    std::string dropped;
    held_.erase(0, append_repaired(dropped, held_));
    strip(dropped, 0);
  }

 private:
  [[nodiscard]] bool holds_byte_tokens() const { return rules_->bytes == decoding_rules::byte_form::tokens; }

  void strip(std::string& text, std::size_t start) {
    std::string_view rest = std::string_view(text).substr(start);
    for (; strips_left_ > 0 && rest.starts_with(rules_->stripped); --strips_left_) {
      rest.remove_prefix(rules_->stripped.size());
    }
    if (!rest.empty()) strips_left_ = 0;
    if (start + rest.size() < text.size()) text.erase(start, text.size() - start - rest.size());
  }

  const decoding_rules* rules_;
  std::size_t strips_left_;
  std::string held_;
};

}  // namespace gradus::detail::tokenizing
