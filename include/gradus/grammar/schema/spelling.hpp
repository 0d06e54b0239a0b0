#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/regex/parser.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// How characters are written between the quotes of a JSON string.
///
/// Where a schema says which characters a string holds, each has one spelling: itself, or the shortest escape if JSON
/// demands one. Sets of spellings can then be intersected and subtracted just as sets of strings can.
class json_spelling {
 public:
  explicit json_spelling(regex_pool& pool) : pool_(pool), any_character_(characters(character_set::all())) {
    pool_.set_universe(pool_.repeat(any_character_, 0));
    const regex_id hex = one_of("0123456789abcdefABCDEF");
    const regex_id d = one_of("dD");
    const regex_id unit = pool_.choice(
        pool_.sequence(one_of("0123456789abcefABCEF"), hex, hex, hex), pool_.sequence(d, one_of("01234567"), hex, hex),
        pool_.sequence(d, one_of("89abAB"), hex, hex, one_of("\\"), one_of("u"), d, one_of("cdefCDEF"), hex, hex));
    const regex_id escape = pool_.choice(one_of("\"\\/bfnrt"), pool_.sequence(one_of("u"), unit));
    free_character_ = pool_.choice(pool_.characters(~must_escape()), pool_.sequence(pool_.literal("\\"), escape));
  }

  static std::string spell(std::string_view text) {
    std::string spelled;
    for (const char c : text) {
      constexpr std::string_view hex = "0123456789abcdef";
      const auto byte = static_cast<unsigned char>(c);
      if (byte >= 0x20 && c != '"' && c != '\\') {
        spelled += c;
      } else if (const std::size_t i = std::string_view("\"\\\b\f\n\r\t").find(c); i != std::string_view::npos) {
        spelled += {'\\', "\"\\bfnrt"[i]};
      } else {
        spelled += {'\\', 'u', '0', '0', hex[byte / 16], hex[byte % 16]};
      }
    }
    return spelled;
  }

  /// A text that is already spelled. Unlike with `regex_pool::literal`, an escape counts as one character.
  static regex_id literal(regex_pool& pool, std::string_view spelled) {
    std::vector<regex_id> pieces;
    for (std::size_t at = 0; (at = spelled.find('\\')) != std::string_view::npos;) {
      const std::string_view escape = spelled.substr(at + 1, spelled[at + 1] == 'u' ? 5 : 1);
      pieces.push_back(pool.sequence(pool.literal(spelled.substr(0, at + 1)), uncounted(pool, escape)));
      spelled.remove_prefix(at + 1 + escape.size());
    }
    regex_id result = pool.literal(spelled);
    for (std::size_t i = pieces.size(); i-- > 0;) result = pool.sequence(pieces[i], result);
    return result;
  }

  /// Adds a spelled text to a set that was made by this function alone. The set is shaped as a trie, so neither adding
  /// nor reading slows down as it grows.
  static regex_id add_to_trie(regex_pool& pool, regex_id trie, std::string_view spelled) {
    std::vector<std::pair<regex_id, regex_id>> path{{trie, literal(pool, spelled)}};
    for (const char byte : spelled) {
      const regex_id shared = pool.next_once(path.back().first, static_cast<std::uint8_t>(byte));
      if (shared == no_text) break;
      path.emplace_back(shared, pool.next_once(path.back().second, static_cast<std::uint8_t>(byte)));
    }
    regex_id result = pool.choice(path.back().first, path.back().second);
    for (std::size_t i = path.size() - 1; i-- > 0;) {
      const auto [node, text] = path[i];
      const bool is_counted = pool[text].longest > pool[path[i + 1].second].longest;
      const regex_id edge = is_counted ? pool.literal(spelled.substr(i, 1)) : uncounted(pool, spelled.substr(i, 1));
      std::vector<regex_id> branches{node};
      if (pool[node].kind == regex_kind::choice)
        branches.assign(pool.options(pool[node]).begin(), pool.options(pool[node]).end());
      std::erase_if(branches, [&](regex_id branch) { return pool[branch].first == pool[edge].first; });
      branches.push_back(pool.sequence(edge, result));
      result = pool.choice(branches);
    }
    return result;
  }

  regex_id characters(const character_set& set) {
    const character_set escaped = set & must_escape();
    if (escaped.empty()) return pool_.characters(set);
    std::uint64_t members = (escaped.contains('"') ? 2U : 0U) | (escaped.contains('\\') ? 1U : 0U);
    for (char32_t c = 0; c < 0x20; ++c) members = members << 1U | (escaped.contains(c) ? 1U : 0U);
    if (escapes_.find(members) == nullptr) {
      std::vector<regex_id> escapes;
      for (char c = 0; c <= '\\'; ++c) {
        if (escaped.contains(static_cast<char32_t>(c))) escapes.push_back(uncounted(pool_, spell({&c, 1}).substr(1)));
      }
      escapes_.insert(members, pool_.sequence(pool_.literal("\\"), pool_.choice(escapes)));
    }
    return pool_.choice(pool_.characters(set - escaped), *escapes_.find(members));
  }

  regex_parser parser(std::string_view pattern) {
    return {pool_, pattern, regex_dialect::ecmascript, [this](const character_set& set) { return characters(set); }};
  }

  /// The texts of `pattern` with a length in the range.
  regex_id with_length(regex_id pattern, std::uint32_t min, std::uint32_t max) {
    if (pool_[pattern].shortest >= min) min = 0;
    if (pool_[pattern].longest <= max) max = unbounded;
    return pool_.both(pattern, pool_.repeat(any_character_, min, max));
  }

  /// Any characters in any spelling, with surrogates only in pairs.
  regex_id free_text(std::uint32_t min, std::uint32_t max) { return pool_.repeat(free_character_, min, max); }

 private:
  static const character_set& must_escape() {
    static const auto set = character_set::of({{0, 0x1F}, {'"', '"'}, {'\\', '\\'}});
    return set;
  }

  static regex_id uncounted(regex_pool& pool, std::string_view bytes) {
    regex_id result = empty_text;
    for (std::size_t i = bytes.size(); i-- > 0;) {
      const auto byte = static_cast<std::uint8_t>(bytes[i]);
      result = pool.sequence(pool.byte_range(byte, byte), result);
    }
    return result;
  }

  regex_id one_of(std::string_view bytes) {
    std::vector<regex_id> runs;
    for (std::size_t first = 0, last = 0; first < bytes.size(); first = ++last) {
      while (last + 1 < bytes.size() && bytes[last + 1] == bytes[last] + 1) ++last;
      runs.push_back(pool_.byte_range(static_cast<std::uint8_t>(bytes[first]), static_cast<std::uint8_t>(bytes[last])));
    }
    return pool_.choice(runs);
  }

  regex_pool& pool_;
  word_map<regex_id> escapes_;
  regex_id any_character_;
  regex_id free_character_ = no_text;
};

}  // namespace gradus::detail
