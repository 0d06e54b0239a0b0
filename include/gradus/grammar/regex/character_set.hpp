#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <utf8proc.h>

#include <gradus/types/strings.hpp>

namespace gradus::detail {

inline constexpr char32_t last_character = 0x10FFFF;

constexpr bool is_surrogate_half(char32_t c) { return c >= 0xD800 && c <= 0xDFFF; }
constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

inline std::uint32_t character_count(std::string_view text) {
  return static_cast<std::uint32_t>(std::count_if(text.begin(), text.end(), std::not_fn(continues_character)));
}

/// Takes one character off a text that is not empty. Takes nothing where the text is not valid UTF-8.
inline std::optional<char32_t> take_character(std::string_view& text) {
  utf8proc_int32_t c = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
  if (size < 1) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(size));
  return static_cast<char32_t>(c);
}

/// The code points that one byte of UTF-8 narrows a character down to.
struct utf8_block {
  std::uint8_t first_byte;  ///< The run of bytes that pick blocks of the same size.
  std::uint8_t last_byte;
  std::uint32_t missing = 0;  ///< The bytes still to come.
  char32_t start = 0;
  char32_t size = 0;   ///< Zero for a byte that cannot stand here.
  char32_t least = 0;  ///< Anything lower has a shorter encoding.
};

/// `missing` counts this byte too, and is 0 at the start of a character. Within one, `byte` is a continuation byte.
constexpr utf8_block utf8_block_of(std::uint8_t byte, std::uint32_t missing) {
  const auto block = [byte](std::uint8_t first, std::uint8_t last, std::uint32_t rest, char32_t least) {
    return utf8_block{first, last, rest, static_cast<char32_t>(byte - first) << 6 * rest, 1U << 6 * rest, least};
  };
  if (missing > 0) return block(0x80, 0xBF, missing - 1, 0);
  if (byte < 0x80) return block(0, 0x7F, 0, 0);
  if (byte < 0xC0) return {.first_byte = 0x80, .last_byte = 0xBF};
  if (byte < 0xE0) return byte < 0xC2 ? utf8_block{.first_byte = 0xC0, .last_byte = 0xC1} : block(0xC0, 0xDF, 1, 0x80);
  return byte < 0xF0 ? block(0xE0, 0xEF, 2, 0x800) : block(0xF0, 0xF7, 3, 0x10000);
}

/// A set of code points, held as the ascending points at which membership flips.
class character_set {
 public:
  character_set() = default;
  explicit character_set(char32_t only) : character_set(only, only) {}
  character_set(char32_t first, char32_t last) : flips_{first, last + 1} {}

  /// From inclusive ranges in any order.
  static character_set of(std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
    character_set set;
    for (const auto& [first, last] : ranges) set.add(first, last);
    return set;
  }

  /// The same for so many that adding them out of order would take quadratic time.
  static character_set of_many(std::vector<std::pair<char32_t, char32_t>> ranges) {
    std::sort(ranges.begin(), ranges.end());
    character_set set;
    for (const auto& [first, last] : ranges) set.add(first, last);
    return set;
  }

  static character_set all() { return {0, last_character}; }

  /// Takes constant time when ranges come in ascending order.
  void add(char32_t first, char32_t last) {
    const auto from = std::lower_bound(flips_.begin(), flips_.end(), first);
    const auto to = std::upper_bound(from, flips_.end(), last + 1);
    const bool starts_outside = (from - flips_.begin()) % 2 == 0;
    const bool ends_outside = (to - flips_.begin()) % 2 == 0;
    auto place = flips_.erase(from, to);
    if (ends_outside) place = flips_.insert(place, last + 1);
    if (starts_outside) flips_.insert(place, first);
  }

  [[nodiscard]] bool empty() const { return flips_.empty(); }
  [[nodiscard]] std::span<const char32_t> flips() const { return flips_; }

  [[nodiscard]] bool contains(char32_t c) const {
    return (std::upper_bound(flips_.begin(), flips_.end(), c) - flips_.begin()) % 2 == 1;
  }

  /// The member of a set that has exactly one.
  [[nodiscard]] std::optional<char32_t> only() const {
    return flips_.size() == 2 && flips_[0] + 1 == flips_[1] ? std::optional(flips_[0]) : std::nullopt;
  }

  friend character_set operator|(const character_set& a, const character_set& b) { return merge(a, b, 0b1110); }
  friend character_set operator&(const character_set& a, const character_set& b) { return merge(a, b, 0b1000); }
  friend character_set operator-(const character_set& a, const character_set& b) { return merge(a, b, 0b0100); }
  friend character_set operator^(const character_set& a, const character_set& b) { return merge(a, b, 0b0110); }
  friend character_set operator~(const character_set& a) { return all() - a; }

 private:
  /// Bit `2 * in_a + in_b` of the truth table says whether a code point is kept.
  static character_set merge(const character_set& a, const character_set& b, unsigned truth_table) {
    character_set result;
    result.flips_.reserve(a.flips_.size() + b.flips_.size());
    const auto flip = [](const character_set& set, std::size_t i) {
      return i < set.flips_.size() ? set.flips_[i] : ~char32_t{0};
    };
    for (std::size_t i = 0, j = 0; i < a.flips_.size() || j < b.flips_.size();) {
      const char32_t point = std::min(flip(a, i), flip(b, j));
      i += flip(a, i) == point ? 1 : 0;
      j += flip(b, j) == point ? 1 : 0;
      if ((truth_table >> (2 * (i % 2) + j % 2) & 1U) != result.flips_.size() % 2) result.flips_.push_back(point);
    }
    return result;
  }

  std::vector<char32_t> flips_;
};

/// What free text is made of: all characters but controls, `"`, `\` and unusual spaces. Nearly all tokens consist of
/// these alone, and a state that takes them all gets its mask without looking at any.
inline const character_set& plain_characters() {
  static const character_set plain =
      ~character_set::of({{0, 0x1F}, {'"', '"'}, {'\\', '\\'}, {0x7F, 0xA0}, {0x1680, 0x1680}, {0x2000, 0x200A}}) -
      character_set::of({{0x2028, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xD800, 0xDFFF}, {0xFEFF, 0xFEFF}});
  return plain;
}

constexpr bool is_plain_ascii(char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; }

}  // namespace gradus::detail
