#pragma once

// A node of a regular expression, and how what we know of it follows from its parts.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

using regex_id = std::uint32_t;
inline constexpr regex_id no_text = 0;
inline constexpr regex_id empty_text = 1;

enum class regex_kind : std::uint8_t {
  nothing,
  empty,
  literal,     ///< `b` bytes of the store's text from `a`.
  byte_range,  ///< A byte from `a` to `b`.
  characters,  ///< A member of set `a`, or its last `b` bytes.
  sequence,    ///< `a`, then `b`.
  choice,      ///< One of list `a`.
  repeat,      ///< `a`, from `b` to `c` times.
  both,        ///< `a` and `b`.
  without,     ///< `a` but not `b`.
  earliest,    ///< `a`, ended at its first match.
  automaton,   ///< A state with the store's moves from `a` to `b`.
};

struct regex_node {
  regex_kind kind;
  bool nullable = false;
  std::uint8_t first = 255;  ///< No text starts with a byte outside `first` to `last`.
  std::uint8_t last = 0;
  bool takes_plain_character = false;  ///< Every plain character is a whole text.
  bool takes_plain_run = false;        ///< Every run of plain characters starts some text.
  bool counts = false;                 ///< Holds a repetition with counts above one.
  std::uint16_t depth = 0;             ///< How deep a derivative recurses.
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint32_t shortest = 0;  ///< Bounds on a text's length in characters.
  std::uint32_t longest = 0;
  std::uint32_t detour = 0;        ///< Any start of a text can be finished within this many characters.
  std::uint32_t table = no_index;  ///< Where its row of transitions starts, once it has one.

  /// Whether it provably has texts of any length. With an unknown detour, `longest` is only a bound.
  [[nodiscard]] bool is_infinite() const { return takes_plain_run || (longest == unbounded && detour != unbounded); }
};

struct automaton_state {
  bool accepting = false;
  std::vector<std::pair<std::uint8_t, std::uint32_t>> moves;
};

inline std::uint64_t hash_of(const regex_node& node) {
  return mix_hash(mix_hash(0, pair_key(node.a, node.b)), pair_key(node.c, static_cast<std::uint32_t>(node.kind)));
}

inline auto is_same_as(const regex_node& x) {
  return [&x](const regex_node& y) { return x.kind == y.kind && x.a == y.a && x.b == y.b && x.c == y.c; };
}

/// Records that a text of `node` may start as one of `part` does.
inline void add_start(regex_node& node, const regex_node& part) {
  node.first = std::min(node.first, part.first);
  node.last = std::max(node.last, part.last);
  node.depth = std::max(node.depth, static_cast<std::uint16_t>(part.depth + 1));
}

inline regex_node literal_node(std::uint32_t offset, std::string_view text) {
  regex_node node{.kind = regex_kind::literal, .a = offset, .b = size32(text)};
  node.first = node.last = static_cast<std::uint8_t>(text.front());
  node.shortest = node.longest = node.detour = character_count(text);
  return node;
}

inline regex_node characters_node(std::uint32_t set, std::span<const char32_t> flips, std::uint32_t missing,
                                  bool covers_plain) {
  const auto leading_byte = [missing](char32_t c) {
    if (missing > 0) return static_cast<std::uint8_t>(0x80U | c >> 6 * (missing - 1));
    return static_cast<std::uint8_t>(c < 0x80      ? c
                                     : c < 0x800   ? 0xC0U | c >> 6U
                                     : c < 0x10000 ? 0xE0U | c >> 12U
                                                   : 0xF0U | c >> 18U);
  };
  regex_node node{.kind = regex_kind::characters, .a = set, .b = missing};
  node.first = leading_byte(flips.front());
  node.last = leading_byte(flips.back() - 1);
  node.takes_plain_character = covers_plain;
  node.shortest = node.longest = node.detour = missing == 0 ? 1 : 0;
  return node;
}

inline regex_node sequence_node(regex_id a, const regex_node& head, regex_id b, const regex_node& tail) {
  regex_node node{.kind = regex_kind::sequence, .nullable = head.nullable && tail.nullable, .a = a, .b = b};
  add_start(node, head);
  if (head.nullable) add_start(node, tail);
  node.takes_plain_run =
      head.takes_plain_run || (tail.takes_plain_run && (head.nullable || head.takes_plain_character));
  node.counts = head.counts || tail.counts;
  node.shortest = saturated(std::uint64_t{head.shortest} + tail.shortest);
  node.longest = saturated(std::uint64_t{head.longest} + tail.longest);
  node.detour = saturated(std::uint64_t{head.detour} + tail.detour);
  return node;
}

inline void add_option(regex_node& choice, const regex_node& option) {
  add_start(choice, option);
  choice.nullable |= option.nullable;
  choice.takes_plain_character |= option.takes_plain_character;
  choice.takes_plain_run |= option.takes_plain_run;
  choice.counts |= option.counts;
  choice.shortest = std::min(choice.shortest, option.shortest);
  choice.longest = std::max(choice.longest, option.longest);
  choice.detour = std::max(choice.detour, option.detour);
}

inline regex_node repeat_node(regex_id a, const regex_node& body, std::uint32_t min, std::uint32_t max) {
  regex_node node{.kind = regex_kind::repeat, .nullable = min == 0, .a = a, .b = min, .c = max};
  add_start(node, body);
  node.takes_plain_run = body.takes_plain_run || (body.takes_plain_character && max == unbounded);
  node.counts = body.counts || min > 1 || (max > 1 && max != unbounded);
  node.shortest = saturated(std::uint64_t{body.shortest} * min);
  node.longest = max == unbounded ? unbounded : saturated(std::uint64_t{body.longest} * max);
  node.detour = saturated(std::uint64_t{body.detour} * std::max(min, 1U));
  return node;
}

inline regex_node earliest_node(regex_id a, const regex_node& body) {
  regex_node node{.kind = regex_kind::earliest, .a = a, .longest = body.longest, .detour = unbounded};
  add_start(node, body);
  return node;
}

/// `kind` is `both` or `without`.
inline regex_node product_node(regex_kind kind, regex_id a, const regex_node& x, regex_id b, const regex_node& y) {
  regex_node node{.kind = kind, .a = a, .b = b, .shortest = x.shortest, .longest = x.longest, .detour = unbounded};
  node.depth = static_cast<std::uint16_t>(std::max(x.depth, y.depth) + 8);  // A search lies between it and its parts.
  node.counts = x.counts || y.counts;
  if (kind == regex_kind::both) {
    node.nullable = x.nullable && y.nullable;
    node.first = std::max(x.first, y.first);
    node.last = std::min(x.last, y.last);
    node.shortest = std::max(x.shortest, y.shortest);
    node.longest = std::min(x.longest, y.longest);
  } else {
    node.nullable = x.nullable && !y.nullable;
    node.first = x.first;
    node.last = x.last;
    node.takes_plain_run = x.takes_plain_run && y.longest != unbounded;
  }
  return node;
}

}  // namespace gradus::detail
