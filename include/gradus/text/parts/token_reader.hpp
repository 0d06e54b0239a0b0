#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/decoding_state.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/text/parts/decoding.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

/// Decodes ids one at a time into valid UTF-8, holding back what later tokens could still change. Whole texts and
/// streams both go through it, so they cannot differ.
class token_reader {
 public:
  /// The arguments must outlive it. With no codec, a token is its bytes wherever it stands.
  token_reader(const codec* source, const vocabulary& pieces, decoding_state& state)
      : codec_(source),
        pieces_(pieces),
        rules_(source != nullptr ? source->parts().decoding : no_rules()),
        state_(state) {}

  void push(token_id id, std::string& text) {
    const bool is_special = pieces_.is_special(id);
    if (is_special && state_.skip_special_tokens) return;
    if (codec_ == nullptr) return push_bytes(pieces_[id], false, text);
    const std::optional<std::string_view> token = codec_->token_of(id);
    if (!token) return;

    const bool is_first = std::exchange(state_.at_start, false);
    if (is_first || is_special) {
      push_bytes(rules_.bytes_of(*token, is_first), rules_.is_byte_token(*token), text);
    } else {
      push_bytes(pieces_[id], rules_.is_byte_token(*token), text);
    }
  }

  void finish(std::string& text) {
    const std::size_t start = text.size();
    if (is_valid_utf8(state_.held)) {
      text += state_.held;
    } else {
      // One bad byte spoils a whole run of byte tokens, which is why the run is held until it ends.
      for (std::size_t i = holds_byte_tokens() ? state_.held.size() : 1; i > 0; --i) text += replacement_character;
    }
    state_.held.clear();
    strip(text, start);
  }

  /// Forgets what is held, but for a character that is not yet whole.
  void drop_whole_characters() {
    std::string dropped;
    release_whole_characters(dropped);
  }

 private:
  static const decoding_rules& no_rules() {
    static const decoding_rules rules;
    return rules;
  }

  [[nodiscard]] bool holds_byte_tokens() const { return rules_.bytes == decoding_rules::byte_form::tokens; }

  void push_bytes(std::string_view bytes, bool is_byte_token, std::string& text) {
    if (!is_byte_token && holds_byte_tokens()) finish(text);
    state_.held += bytes;
    if (!is_byte_token) release_whole_characters(text);
  }

  void release_whole_characters(std::string& text) {
    const std::size_t start = text.size();
    state_.held.erase(0, append_repaired(text, state_.held));
    strip(text, start);
  }

  void strip(std::string& text, std::size_t start) {
    std::string_view rest = std::string_view(text).substr(start);
    for (; state_.strips_used < rules_.strip_count && rest.starts_with(rules_.stripped); ++state_.strips_used) {
      rest.remove_prefix(rules_.stripped.size());
    }
    if (!rest.empty()) state_.strips_used = rules_.strip_count;
    if (start + rest.size() < text.size()) text.erase(start, text.size() - start - rest.size());
  }

  const codec* codec_;
  const vocabulary& pieces_;
  const decoding_rules& rules_;
  decoding_state& state_;
};

}  // namespace gradus::detail::tokenizing
