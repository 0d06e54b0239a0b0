#pragma once

// Unicode's classes of characters. Each is gathered once per process, when a pattern first asks for it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#ifndef PCRE2_CODE_UNIT_WIDTH
#define PCRE2_CODE_UNIT_WIDTH 8
#endif
#include <pcre2.h>
#include <utf8proc.h>

#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// The characters whose general category starts with `name`, as in "L" or "Nd". Empty if there is no such category.
inline character_set general_category(std::string_view name) {
  static const auto categories = [] {
    std::map<std::string_view, character_set> sets;
    const auto category = [](char32_t c) { return utf8proc_category(static_cast<utf8proc_int32_t>(c)); };
    for (char32_t first = 0, end = 1; first <= last_character; first = end++) {
      if (first >= 0x38000 && first < 0xE0000) end = 0xE0000;  // Nothing is assigned in these planes.
      for (const auto kind = category(first); end <= last_character && category(end) == kind;) ++end;
      sets[utf8proc_category_string(static_cast<utf8proc_int32_t>(first))].add(first, end - 1);
    }
    return sets;
  }();
  character_set result;
  for (const auto& [category, set] : categories) {
    if (!name.empty() && category.starts_with(name)) result = result | set;
  }
  return result;
}

inline character_set unicode_spaces() {
  return character_set::of({{'\t', '\r'}, {' ', ' '}, {0x85, 0x85}, {0xA0, 0xA0}, {0x1680, 0x1680}}) |
         character_set::of({{0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}});
}

/// Unicode's `\w`. The ranges are the joiners and the enclosed letters, which are alphabetic although they are symbols.
inline const character_set& unicode_word_characters() {
  static const character_set word = [] {
    auto set = character_set::of(
        {{0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}});
    for (const char* name : {"L", "M", "Nd", "Nl", "Pc"}) set = set | general_category(name);
    return set;
  }();
  return word;
}

/// Scripts and binary properties, which utf8proc lacks: PCRE2 is shown every character.
inline std::optional<character_set> matched_by_pcre2(const std::string& pattern) {
  int code = 0;
  std::size_t offset = 0;
  const std::unique_ptr<pcre2_code_8, void (*)(pcre2_code_8*)> compiled(
      pcre2_compile_8(reinterpret_cast<PCRE2_SPTR8>(pattern.data()), pattern.size(), PCRE2_UTF | PCRE2_ANCHORED, &code,
                      &offset, nullptr),
      pcre2_code_free_8);
  const std::unique_ptr<pcre2_match_data_8, void (*)(pcre2_match_data_8*)> match(pcre2_match_data_create_8(1, nullptr),
                                                                                 pcre2_match_data_free_8);
  if (!compiled || !match) return std::nullopt;

  character_set set;
  std::string text;
  for (char32_t c = 0; c < 0xE1000; c = c == 0xD7FF ? 0xE000 : c == 0x37FFF ? 0xE0000 : c + 1) {
    text.clear();
    append_character(text, c);
    const auto* subject = reinterpret_cast<PCRE2_SPTR8>(text.data());
    if (pcre2_match_8(compiled.get(), subject, text.size(), 0, 0, match.get(), nullptr) >= 0) set.add(c, c);
  }
  return set;
}

/// What `\p{name}` matches, or nothing for an unknown name.
inline std::optional<character_set> unicode_property(std::string_view written) {
  std::string name;
  for (const char c : written) {
    if (c != '_' && c != ' ' && c != '-') name += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  for (const std::string_view prefix : {"gc=", "generalcategory=", "sc=", "script="}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz=") != std::string::npos) return std::nullopt;
  if (name == "any") return character_set::all();

  constexpr std::string_view long_names =
      " letter=l uppercaseletter=lu lowercaseletter=ll titlecaseletter=lt modifierletter=lm otherletter=lo mark=m"
      " nonspacingmark=mn spacingmark=mc enclosingmark=me number=n decimalnumber=nd letternumber=nl othernumber=no"
      " punctuation=p connectorpunctuation=pc dashpunctuation=pd openpunctuation=ps closepunctuation=pe"
      " initialpunctuation=pi finalpunctuation=pf otherpunctuation=po symbol=s mathsymbol=sm currencysymbol=sc"
      " modifiersymbol=sk othersymbol=so separator=z spaceseparator=zs lineseparator=zl paragraphseparator=zp other=c"
      " control=cc format=cf privateuse=co unassigned=cn digit=nd punct=p cntrl=cc combiningmark=m ";
  std::string category = name;
  if (const std::size_t at = long_names.find(concat(' ', name, '=')); at != std::string_view::npos) {
    const std::string_view rest = long_names.substr(at + name.size() + 2);
    category = rest.substr(0, rest.find(' '));
  }
  category.front() = static_cast<char>(category.front() - 'a' + 'A');
  if (character_set set = general_category(category); !set.empty()) return set;

  static std::mutex mutex;
  static std::map<std::string, character_set> known;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(name); found != known.end()) return found->second;
  std::optional<character_set> set = matched_by_pcre2(concat("\\p{sc=", name, '}'));
  if (!set) set = matched_by_pcre2(concat("\\p{", name, '}'));
  if (set) known.emplace(name, *set);
  return set;
}

/// The set with the second of each of the sorted pairs whose first it holds.
inline character_set with_partners(const character_set& set, const std::vector<std::pair<char32_t, char32_t>>& pairs) {
  std::vector<std::pair<char32_t, char32_t>> partners;
  for (std::size_t i = 0; i < set.flips().size(); i += 2) {
    auto pair = std::lower_bound(pairs.begin(), pairs.end(), std::pair(set.flips()[i], U'\0'));
    for (; pair != pairs.end() && pair->first < set.flips()[i + 1]; ++pair) {
      if (!set.contains(pair->second)) partners.emplace_back(pair->second, pair->second);
    }
  }
  return set | character_set::of_many(std::move(partners));
}

/// The set with every other case of its members.
inline character_set with_all_cases(const character_set& set) {
  static const auto folds = [] {
    std::vector<std::pair<char32_t, char32_t>> pairs;
    for (utf8proc_int32_t c = 0; c < 0x20000; ++c) {
      const utf8proc_int32_t folded = utf8proc_tolower(utf8proc_toupper(c));
      const bool is_turkish_i = c == 0x130 || c == 0x131;  // Simple case folding keeps them apart from i.
      if (folded != c && !is_turkish_i) pairs.emplace_back(c, folded);
    }
    return pairs;
  }();
  static const auto unfolds = [] {
    auto pairs = folds;
    for (auto& [c, folded] : pairs) std::swap(c, folded);
    std::sort(pairs.begin(), pairs.end());
    return pairs;
  }();
  return with_partners(with_partners(set, folds), unfolds);
}

}  // namespace gradus::detail
