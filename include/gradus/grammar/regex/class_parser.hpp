#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/regex/store.hpp>
#include <gradus/grammar/regex/unicode.hpp>
#include <gradus/grammar/scanner.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// KBNF and `grammar::regex` speak the dialect of Rust's `regex`; JSON Schema speaks that of ECMAScript.
enum class regex_dialect { rust, ecmascript };

struct regex_flags {
  bool ignore_case = false;
  bool dot_matches_all = false;
  bool multiline = false;
  bool verbose = false;
  bool unicode = true;
};

/// Reads the parts of a regular expression that stand for one character.
class class_parser {
 public:
  class_parser(regex_store& store, grammar_scanner& in, regex_dialect dialect, const regex_flags& flags)
      : store_(store), in_(in), is_rust_(dialect == regex_dialect::rust), flags_(flags) {}

  character_set parse() {
    if (in_.take("[")) return bracket();
    if (!in_.take(".")) return cased(in_.take("\\") ? escape() : character_set(in_.character()));
    if (flags_.dot_matches_all) return character_set::all();
    return ~(is_rust_ ? character_set('\n') : character_set::of({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}));
  }

 private:
  static constexpr char32_t cased_characters = 1500;  // About as many as Unicode has pairs of cases.

  void spend_on(const character_set& set) { store_.spend_ranges(set.flips().size() / 2); }

  character_set cased(const character_set& set) {
    spend_on(set);
    if (!flags_.ignore_case || set.empty()) return set;
    store_.spend_ranges(std::min<char32_t>(set.flips().back() - set.flips().front(), cased_characters));
    return flags_.unicode && is_rust_ ? with_all_cases(set)
                                      : set | (with_all_cases(set) - character_set(0x17F, 0x212A));
  }

  character_set bracket() {
    const bool negated = in_.take("^");
    character_set set = members(is_rust_);
    while (!in_.take("]")) {
      const std::string_view operation = in_.rest().substr(0, 2);
      in_.take(operation);
      const character_set other = members(false);
      spend_on(set);
      set = operation == "&&" ? set & other : operation == "--" ? set - other : set ^ other;
    }
    return negated ? ~set : set;
  }

  /// Up to the closing bracket or an operator. Where `must_have_one`, a first `]` is a member.
  character_set members(bool must_have_one) {
    character_set set;
    std::vector<std::pair<char32_t, char32_t>> ranges;
    for (; must_have_one || !(in_.at("]") || at_operator()); must_have_one = false) {
      if (in_.at_end()) in_.unexpected("`]`");
      if (flags_.verbose && !in_.take_while(" \t\r\n").empty()) continue;
      const std::size_t start = in_.offset();
      const character_set item = member();
      const std::optional<char32_t> first = item.only();
      if (!first) {
        set = set | item;
        spend_on(set);
      } else if (in_.at("-]") || at_operator() || !in_.take("-")) {
        ranges.emplace_back(*first, *first);
      } else if (const character_set end = member(); !end.only()) {
        set = set | item | character_set('-') | end;
        spend_on(set);
      } else if (*end.only() < *first) {
        in_.error_at(start, failure_code::bad_format, "the range runs backwards");
      } else {
        ranges.emplace_back(*first, *end.only());
      }
    }
    return cased(set | character_set::of_many(std::move(ranges)));
  }

  [[nodiscard]] bool at_operator() const { return is_rust_ && (in_.at("&&") || in_.at("--") || in_.at("~~")); }

  character_set member() {
    if (in_.take("\\")) return in_.take("b") ? character_set('\b') : escape();
    if (const std::optional<character_set> named = take_posix_class()) return *named;
    if (is_rust_ && in_.take("[")) return in_.nested([&] { return bracket(); });
    return character_set(in_.character());
  }

  std::optional<character_set> take_posix_class() {
    const std::size_t start = in_.offset();
    if (!is_rust_ || !in_.take("[:")) return std::nullopt;
    const bool negated = in_.take("^");
    const character_set set = ascii_class(in_.take_word(""));
    if (!set.empty() && in_.take(":]")) return negated ? ~set : set;
    in_.move_to(start);
    return std::nullopt;
  }

  static character_set ascii_class(std::string_view name) {
    if (name == "digit") return {'0', '9'};
    if (name == "lower") return {'a', 'z'};
    if (name == "upper") return {'A', 'Z'};
    if (name == "ascii") return {0, 0x7F};
    if (name == "graph") return {'!', '~'};
    if (name == "print") return {' ', '~'};
    if (name == "alpha") return character_set::of({{'A', 'Z'}, {'a', 'z'}});
    if (name == "alnum") return character_set::of({{'0', '9'}, {'A', 'Z'}, {'a', 'z'}});
    if (name == "word") return character_set::of({{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}});
    if (name == "xdigit") return character_set::of({{'0', '9'}, {'A', 'F'}, {'a', 'f'}});
    if (name == "blank") return character_set::of({{'\t', '\t'}, {' ', ' '}});
    if (name == "space") return character_set::of({{'\t', '\r'}, {' ', ' '}});
    if (name == "cntrl") return character_set::of({{0, 0x1F}, {0x7F, 0x7F}});
    return name == "punct" ? ascii_class("graph") - ascii_class("alnum") : character_set();
  }

  /// After the backslash.
  character_set escape() {
    const std::size_t start = in_.offset() - 1;
    const char32_t c = in_.character();
    if (const std::optional<char32_t> control = control_escape(c, "afnrtv")) return character_set(*control);
    if (grammar_scanner::holds("dswp", c)) return named_class(c);
    if (grammar_scanner::holds("DSWP", c)) return ~cased(named_class(c | 0x20U));
    if (grammar_scanner::holds("xuU", c)) return character_set(numeric_escape(c));
    if (c == '0' && !is_rust_) return character_set(in_.number(8, 0, 2));
    if (c == 'c' && !is_rust_) return character_set(in_.character() % 32);
    if (grammar_scanner::holds("123456789k", c)) {
      in_.error_at(start, failure_code::unsupported, "back-references are not supported");
    }
    if (grammar_scanner::holds(is_rust_ ? "bB<>" : "bB", c)) {
      in_.error_at(start, failure_code::unsupported, "word boundaries are not supported");
    }
    if (grammar_scanner::is_alphanumeric(c)) {
      in_.error_at(start, failure_code::bad_format, "unknown escape `\\", static_cast<char>(c), '`');
    }
    return character_set(c);
  }

  char32_t numeric_escape(char32_t letter) {
    const std::size_t start = in_.offset() - 2;
    const char32_t c = in_.code_point(letter == 'x' ? 2 : letter == 'u' ? 4 : 8, true);
    if (is_rust_ && is_surrogate_half(c)) in_.error_at(start, failure_code::bad_format, "a surrogate is no character");
    if (!flags_.unicode && c >= 0x80) in_.error_at(start, failure_code::unsupported, "raw bytes are not supported");
    const std::size_t end = in_.offset();
    if (c >= 0xD800 && c < 0xDC00 && in_.take("\\u")) {
      const char32_t low = in_.code_point(4, true);
      if (low >= 0xDC00 && low <= 0xDFFF) return 0x10000 + ((c - 0xD800) << 10U) + (low - 0xDC00);
      in_.move_to(end);
    }
    return c;
  }

  character_set named_class(char32_t letter) {
    const bool is_unicode = is_rust_ && flags_.unicode;
    if (letter == 'd') return is_unicode ? general_category("Nd") : ascii_class("digit");
    if (letter == 'w') return is_unicode ? unicode_word_characters() : ascii_class("word");
    if (letter == 's' && is_rust_) return is_unicode ? unicode_spaces() : ascii_class("space");
    if (letter == 's') return (unicode_spaces() - character_set(0x85)) | character_set(0xFEFF);

    const std::size_t start = in_.offset() - 2;
    std::string name;
    if (in_.take("{")) {
      name = in_.take_until("}");
      in_.expect("}");
    } else {
      append_character(name, in_.character());
    }
    const std::optional<character_set> set = unicode_property(name);
    if (!set) in_.error_at(start, failure_code::unsupported, "unknown Unicode property `", name, '`');
    return *set;
  }

  regex_store& store_;
  grammar_scanner& in_;
  bool is_rust_;
  const regex_flags& flags_;
};

}  // namespace gradus::detail
