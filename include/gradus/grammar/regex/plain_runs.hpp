#pragma once

// What a state does with a run of plain characters, found without trying the runs.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// Whether `id` only counts characters, and takes any plain one.
inline bool is_character_count(const regex_pool& pool, regex_id id) {
  if (pool[id].kind != regex_kind::repeat) return false;
  const regex_node& character = pool[pool[id].a];
  return character.takes_plain_character && character.shortest == 1 && character.longest == 1;
}

/// What comes before the closing quote, if `id` has the shape of the rest of a quoted string. Otherwise `no_text`.
inline regex_id quoted_part(const regex_pool& pool, regex_id id) {
  if (pool[id].kind != regex_kind::sequence) return no_text;
  const regex_node& end = pool[pool[id].b];
  return !end.nullable && end.first == '"' && end.last == '"' ? pool[id].a : no_text;
}

/// The n for which `id` takes a run of plain characters if and only if it is at most n long, and cannot end inside one.
/// `unbounded` if it takes all runs; 0 if it is not known.
inline std::uint32_t plain_run_limit(const regex_pool& pool, regex_id id) {
  if (pool[id].takes_plain_run) return unbounded;
  const regex_id content = quoted_part(pool, id);
  return is_character_count(pool, content) ? pool[content].c : 0;
}

/// In a quoted string whose length is counted, reads the plain start of `bytes` without a state for each count between.
/// In any other state it reads nothing.
inline regex_id take_counted_run(regex_pool& pool, regex_id id, std::string_view& bytes) {
  const regex_id content = quoted_part(pool, id);
  const bool has_pattern = pool[content].kind == regex_kind::both;
  const regex_id counter = has_pattern ? pool[content].b : content;
  if (!pool[counter].counts || !is_character_count(pool, counter)) return id;

  const regex_node count = pool[counter];
  regex_id pattern = pool[content].a;
  std::uint32_t length = 0;
  for (; length < count.c && length < bytes.size() && is_plain_ascii(bytes[length]); ++length) {
    if (has_pattern) pattern = pool.next(pattern, static_cast<std::uint8_t>(bytes[length]));
  }
  bytes.remove_prefix(length);
  const std::uint32_t max = count.c == unbounded ? unbounded : count.c - length;
  const regex_id shorter = pool.repeat(count.a, count.b - std::min(count.b, length), max);
  const regex_id rest = has_pattern ? pool.both(pattern, shorter) : shorter;
  return pool.sequence(rest, pool[id].b);
}

/// A bit for each byte of a plain character: digits, capitals, small letters and bytes outside ASCII have one
/// each, and every other byte its own.
constexpr std::uint64_t kind_of_byte(std::uint8_t byte) {
  const auto within = [byte](int first, int last) { return std::clamp<int>(byte, first, last) - first; };
  return std::uint64_t{1} << (within(0x1F, 0x80) - within('0', '9') - within('A', 'Z') - within('a', 'z'));
}

/// A further kind, for the end of a character without its start. Only a state that reads bytes can keep taking it.
inline constexpr std::uint64_t broken_character_kind = std::uint64_t{1} << 63U;

/// Whether every text of `characters`, which are single characters or their ends, leads from `state` to `target`.
inline bool always_leads_to(regex_pool& pool, regex_id characters, regex_id state, regex_id target) {
  if (characters == empty_text) return state == target;
  for (unsigned byte = 0; byte < 256;) {
    derivative step;
    const auto take = [&](regex_id from) { return step.meet(pool.derive(from, static_cast<std::uint8_t>(byte))); };
    const regex_id rest = take(characters);
    if (rest != no_text && !always_leads_to(pool, rest, take(state), target)) return false;
    byte = step.last + 1U;
  }
  return true;
}

/// The kinds of plain characters of which any run starts some text of `state`.
inline std::uint64_t endlessly_taken_kinds(regex_pool& pool, regex_id state) {
  if (pool[state].takes_plain_run) return ~broken_character_kind;
  std::uint64_t leaving = 0;
  for (std::uint8_t byte = ' '; byte <= '~'; ++byte)
    leaving |= pool.next(state, byte) == state ? 0 : kind_of_byte(byte);
  if (!always_leads_to(pool, pool.byte_range(0x80, 0xBF), state, state)) leaving |= broken_character_kind;
  const bool stays_outside_ascii =
      pool.next(state, 0xF4) != no_text &&
      always_leads_to(pool, pool.characters(plain_characters() - character_set(0, 0x7F)), state, state);
  return ~(leaving | (stays_outside_ascii ? 0 : kind_of_byte(0x80)));
}

}  // namespace gradus::detail
