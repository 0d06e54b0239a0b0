#pragma once

// UTF-8 seen as Python sees a string: a row of code points. A byte that is not UTF-8 counts as one character and
// passes through unchanged.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <utf8proc.h>

#include <gradus/text/jinja/limits.hpp>

namespace gradus::detail::jinja {

using code_point = std::int32_t;

struct character {
  std::string_view bytes;
  code_point code;  ///< Negative for a stray byte.
};

/// Decoding costs several times what copying does, and is charged so.
inline character first_character(std::string_view text) {
  spend_bytes(4);
  if (static_cast<unsigned char>(text.front()) < 0x80) return {text.substr(0, 1), text.front()};
  code_point code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  return length > 0 ? character{text.substr(0, static_cast<std::size_t>(length)), code}
                    : character{text.substr(0, 1), -1};
}

inline character last_character(std::string_view text) {
  for (std::size_t length = 1; length <= std::min<std::size_t>(4, text.size()); ++length) {
    const character found = first_character(text.substr(text.size() - length));
    if (found.code >= 0 && found.bytes.size() == length) return found;
  }
  return {text.substr(text.size() - 1), -1};
}

inline character take_character(std::string_view& text) {
  const character found = first_character(text);
  text.remove_prefix(found.bytes.size());
  return found;
}

inline std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

inline std::string encoded(code_point code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

inline bool is_line_break(code_point code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

inline bool is_space(code_point code) {
  if (code == ' ' || code == '\t' || code == 0x1F || is_line_break(code)) return true;
  return code > 0x7F && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

/// Whether Python's `repr` shows the character itself, and not an escape.
inline bool is_printable(code_point code) {
  const utf8proc_category_t category = utf8proc_category(code);
  // The separators and the "other" categories are the last of utf8proc's list, and "unassigned" the first.
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

inline bool has_case(code_point code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/// Whether the nearest letter on one side has a case. Marks, and the punctuation that words hold, are looked past.
inline bool touches_cased_letter(std::string_view side, bool from_end) {
  while (!side.empty()) {
    const character next = from_end ? last_character(side) : first_character(side);
    const utf8proc_category_t category = utf8proc_category(next.code);
    const bool is_skipped = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_CF ||
                            category == UTF8PROC_CATEGORY_SK || next.code == '\'' || next.code == '.' ||
                            next.code == ':' || next.code == 0x2019;
    if (!is_skipped) return has_case(next.code);
    side = side.substr(from_end ? 0 : next.bytes.size(), side.size() - next.bytes.size());
  }
  return false;
}

/// The text from byte `start` on, in lower case. What comes before only tells whether a sigma ends a word.
inline std::string lower(std::string_view text, std::size_t start = 0) {
  constexpr code_point capital_sigma = 0x3A3;
  constexpr code_point dotted_capital_i = 0x130;
  std::string result;
  for (std::string_view rest = text.substr(start); !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const auto [bytes, code] = take_character(rest);
    if (code == capital_sigma && touches_cased_letter(before, true) && !touches_cased_letter(rest, false)) {
      append(result, "\xCF\x82");
    } else if (code == dotted_capital_i) {
      append(result, "i\xCC\x87");
    } else {
      append(result, code < 0 ? std::string(bytes) : encoded(utf8proc_tolower(code)));
    }
  }
  return result;
}

/// utf8proc maps one letter to one. A letter whose capital is several, as "SS" is, is found by its case folding.
inline std::string upper(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    std::array<code_point, 4> folded{};
    const bool may_expand = code > 0x7F && utf8proc_category(code) != UTF8PROC_CATEGORY_LU;
    const auto count = may_expand ? utf8proc_decompose_char(code, folded.data(), 4, UTF8PROC_CASEFOLD, nullptr) : 1;
    if (count > 1) {
      for (const code_point part : folded) append(result, part != 0 ? encoded(utf8proc_toupper(part)) : "");
    } else {
      append(result, code < 0 ? std::string(bytes) : encoded(utf8proc_toupper(code)));
    }
  }
  return result;
}

inline std::string capitalize(std::string_view text) {
  if (text.empty()) return {};
  const auto [bytes, code] = first_character(text);
  if (count_characters(upper(bytes)) > 1) refuse("capitalizing '", bytes, '\'');
  return (code < 0 ? std::string(bytes) : encoded(utf8proc_totitle(code))) + lower(text, bytes.size());
}

}  // namespace gradus::detail::jinja
