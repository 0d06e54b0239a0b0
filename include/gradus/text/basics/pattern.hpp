#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#ifndef PCRE2_CODE_UNIT_WIDTH
#define PCRE2_CODE_UNIT_WIDTH 8
#endif
#include <pcre2.h>

#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// The engine that a pattern was written for: Oniguruma in tokenizer.json, Rust's for tiktoken.
enum class pattern_syntax { literal, oniguruma, rust };

/// The PCRE2 spelling of `\letter`, if it differs. PCRE2's `\s` also takes U+180E, and its `\w` leaves out marks.
inline std::optional<std::string> respelled_escape(char letter, bool in_class) {
  constexpr std::string_view space = R"(\t-\r\x{85}\p{Z})";
  constexpr std::string_view word = R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc})";
  switch (letter) {
    case 's': return in_class ? std::string(space) : concat('[', space, ']');
    case 'w': return in_class ? std::string(word) : concat('[', word, ']');
    case 'S': return in_class ? R"(\S\x{180E})" : concat("[^", space, ']');
    case 'W': return in_class ? R"(\W)" : concat("[^", word, ']');
    default: return std::nullopt;
  }
}

/// Refuses what PCRE2 would accept with another meaning.
inline std::string in_pcre2_syntax(std::string_view source) {
  std::string result;
  bool in_class = false;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const std::string_view rest = source.substr(at);
    if (rest.starts_with("\\h") || (in_class && (rest.starts_with('[') || rest.starts_with("&&")))) {
      fail(failure_code::unsupported, "the pattern \"", source,
           "\" uses \\h, a nested class or &&, which gradus lacks");
    }
    if (rest.starts_with('\\') && rest.size() > 1) {
      result += respelled_escape(source[++at], in_class).value_or(std::string(rest.substr(0, 2)));
    } else {
      if (rest.starts_with('[') || rest.starts_with(']')) in_class = rest.starts_with('[');
      result += rest.front();
    }
  }
  return result;
}

template <auto release>
struct released_by {
  void operator()(auto* resource) const { release(resource); }
};

/// A compiled regular expression over valid UTF-8. It is cheap to copy and shareable between threads.
class pattern {
 public:
  pattern(std::string_view source, pattern_syntax syntax) {
    const std::string spelled = syntax == pattern_syntax::literal ? std::string(source) : in_pcre2_syntax(source);
    int error = 0;
    PCRE2_SIZE error_offset = 0;
    pcre2_code_8* code =
        pcre2_compile_8(units_of(spelled), spelled.size(), options_for(syntax), &error, &error_offset, nullptr);
    if (code == nullptr) fail(failure_code::bad_format, "the pattern \"", source, "\" is not valid: ", reason(error));
    code_.reset(code, pcre2_code_free_8);
    // Where executable memory is forbidden, the interpreter gives the same matches.
    has_machine_code_ = pcre2_jit_compile_8(code, PCRE2_JIT_COMPLETE) == 0;
  }

  /// Calls `visit(part, is_match)` for the matches and the gaps between them, in order. Only a match can be empty.
  template <class Visitor>
  void partition(std::string_view text, Visitor visit) const {
    std::size_t done = 0;
    bool follows_match = false;
    for (std::size_t from = 0; from < text.size();) {
      const std::optional<bounds> match = search(text, from);
      if (!match) break;
      const auto [begin, end] = *match;
      if (begin > done) visit(text.substr(done, begin - done), false);
      if (end > done || !follows_match) visit(text.substr(begin, end - begin), true);
      follows_match = true;
      done = from = end;
      if (begin == end && end < text.size()) from += character_at(text, end).size();
    }
    if (done < text.size()) visit(text.substr(done), false);
  }

 private:
  struct bounds {
    std::size_t begin, end;
  };

  /// What a search writes to, kept per thread so that a search allocates nothing.
  struct search_state {
    search_state() {
      if (!match || !context) throw std::bad_alloc();
    }

    std::unique_ptr<pcre2_match_data_8, released_by<pcre2_match_data_free_8>> match{
        pcre2_match_data_create_8(1, nullptr)};
    std::unique_ptr<pcre2_match_context_8, released_by<pcre2_match_context_free_8>> context{
        pcre2_match_context_create_8(nullptr)};
  };

  static PCRE2_SPTR8 units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR8>(text.data()); }

  static std::uint32_t options_for(pattern_syntax syntax) {
    if (syntax == pattern_syntax::literal) return PCRE2_UTF | PCRE2_LITERAL;
    const std::uint32_t anchors = syntax == pattern_syntax::oniguruma ? PCRE2_MULTILINE : PCRE2_DOLLAR_ENDONLY;
    return PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | anchors;
  }

  static std::string reason(int error) {
    std::array<PCRE2_UCHAR8, 256> message{};
    pcre2_get_error_message_8(error, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
  }

  [[nodiscard]] std::optional<bounds> search(std::string_view text, std::size_t from) const {
    thread_local const search_state state;
    // A long run of spaces is backed over honestly, so the guard against runaway patterns grows with the text.
    const std::size_t step_limit = std::min<std::size_t>(10'000'000 + 4 * text.size(), UINT32_MAX);
    pcre2_set_match_limit_8(state.context.get(), static_cast<std::uint32_t>(step_limit));

    const auto run = has_machine_code_ ? pcre2_jit_match_8 : pcre2_match_8;
    const int status =
        run(code_.get(), units_of(text), text.size(), from, PCRE2_NO_UTF_CHECK, state.match.get(), state.context.get());
    if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (status < 0) fail(failure_code::limit_exceeded, "tokenizer: its pattern gave up on the text: ", reason(status));
    const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer_8(state.match.get());
    return bounds{offsets[0], offsets[1]};
  }

  std::shared_ptr<const pcre2_code_8> code_;
  bool has_machine_code_ = false;
};

}  // namespace gradus::detail::tokenizing
