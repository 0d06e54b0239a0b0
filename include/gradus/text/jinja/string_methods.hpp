#pragma once

// The methods of strings.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/formatting.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja::methods {

template <std::string_view (*Strip)(std::string_view, const character_set&)>
value stripped(const value& subject, arguments& given) {
  const value characters = given.take("chars", none{});
  return std::string(Strip(string_in(subject), character_set_in(characters)));
}

template <bool AtStart>
value has_affix(const value& subject, arguments& given) {
  const value wanted = given.take("affix");
  return std::ranges::any_of(wanted.is(flavor::tuple) ? items_of(wanted) : values{wanted}, [&](const value& affix) {
    spend_bytes(string_in(affix).size());
    return AtStart ? string_in(subject).starts_with(string_in(affix)) : string_in(subject).ends_with(string_in(affix));
  });
}

inline value split(const value& subject, arguments& given) {
  const value separator = given.take("sep", none{});
  const integer limit = integer_in(given.take("maxsplit", integer{-1}));
  if (separator.is<none>()) return split_at_spaces(string_in(subject), limit);
  return split_at(string_in(subject), string_in(separator), limit);
}

inline value split_backwards(const value& subject, arguments& given) {
  const value separator = given.take("sep", none{});
  const integer limit = integer_in(given.take("maxsplit", integer{-1}));
  if (!separator.is<none>()) return split_from_end(string_in(subject), string_in(separator), limit);
  if (limit >= 0) refuse("'rsplit' with a limit and no separator");
  return split_at_spaces(string_in(subject), limit);
}

template <bool AtFirst>
value partition(const value& subject, arguments& given) {
  const value separator = given.take("sep");
  const values parts = (AtFirst ? split_at : split_from_end)(string_in(subject), string_in(separator), 1);
  if (parts.size() == 2) return {values{parts[0], separator, parts[1]}, flavor::tuple};
  const value empty = std::string();
  return {AtFirst ? values{subject, empty, empty} : values{empty, empty, subject}, flavor::tuple};
}

template <bool AtStart>
value without_affix(const value& subject, arguments& given) {
  const std::string affix = string_in(given.take("affix"));
  const std::string& whole = string_in(subject);
  spend_bytes(affix.size());
  if (!(AtStart ? whole.starts_with(affix) : whole.ends_with(affix))) return subject;
  return whole.substr(AtStart ? affix.size() : 0, whole.size() - affix.size());
}

inline value substitute(const value& subject, arguments& given) {
  const value from = given.take("old");
  const value to = given.take("new");
  return replace(string_in(subject), string_in(from), string_in(to), integer_in(given.take("count", integer{-1})));
}

inline value position(const value& subject, arguments& given) {
  const std::string_view whole = string_in(subject);
  const std::size_t start = find(whole, string_in(given.take("sub")));
  return start == nowhere ? integer{-1} : from_size(count_characters(whole.substr(0, start)));
}

inline value last_position(const value& subject, arguments& given) {
  const std::string_view whole = string_in(subject);
  const std::string part = mirrored(string_in(given.take("sub")));
  const std::size_t after = find(mirrored(whole), part);
  return after == nowhere ? integer{-1}
                          : from_size(count_characters(whole.substr(0, whole.size() - after - part.size())));
}

inline value required_position(const value& subject, arguments& given) {
  value found = position(subject, given);
  if (integer_in(found) < 0) fail(failure_code::invalid_argument, "index: the text is not in the string");
  return found;
}

inline value occurrences(const value& subject, arguments& given) {
  const value part = given.take("sub");
  if (string_in(part).empty()) return from_size(length_of(subject) + 1);
  return from_size(split_at(string_in(subject), string_in(part), -1).size() - 1);
}

/// Each run of letters that have a case is a word.
inline value title(const value& subject, arguments& /*given*/) {
  std::string result;
  for (std::string_view rest = string_in(subject); !rest.empty();) {
    const std::string_view start = rest;
    const bool is_word = has_case(take_character(rest).code);
    while (is_word && !rest.empty() && has_case(first_character(rest).code)) take_character(rest);
    const std::string_view run = start.substr(0, start.size() - rest.size());
    append(result, is_word ? capitalize(run) : std::string(run));
  }
  return result;
}

inline bool is_letter(code_point code) {
  return utf8proc_category(code) >= UTF8PROC_CATEGORY_LU && utf8proc_category(code) <= UTF8PROC_CATEGORY_LO;
}

/// Unicode counts some other numbers as digits too, such as a raised two, and utf8proc does not say which.
inline bool is_digit(code_point code) {
  if (utf8proc_category(code) == UTF8PROC_CATEGORY_NO) refuse("asking whether '", encoded(code), "' is a digit");
  return utf8proc_category(code) == UTF8PROC_CATEGORY_ND;
}

inline bool is_letter_or_number(code_point code) {
  return is_letter(code) ||
         (utf8proc_category(code) >= UTF8PROC_CATEGORY_ND && utf8proc_category(code) <= UTF8PROC_CATEGORY_NO);
}

template <bool (*IsOfKind)(code_point)>
value consists_of(const value& subject, arguments& /*given*/) {
  for (std::string_view rest = string_in(subject); !rest.empty();) {
    if (!IsOfKind(take_character(rest).code)) return false;
  }
  return is_true(subject);
}

template <char Side>
value justified(const value& subject, arguments& given) {
  return padded(string_in(subject), integer_in(given.take("width")), Side);
}

inline value join(const value& subject, arguments& given) {
  std::string result;
  for (std::string_view separator; const value& item : items_of(given.take("iterable"))) {
    append(result, std::exchange(separator, string_in(subject)));
    append(result, string_in(item));
  }
  return result;
}

inline value format(const value& subject, arguments& given) {
  const values positional = given.take_positional();
  return format_with_braces(string_in(subject), positional, given.take_keyword_entries());
}

inline constexpr auto of_strings = std::to_array<builtin>({
    {"strip", stripped<strip>},
    {"lstrip", stripped<strip_left>},
    {"rstrip", stripped<strip_right>},
    {"startswith", has_affix<true>},
    {"endswith", has_affix<false>},
    {"split", split},
    {"splitlines", [](const value& x, arguments&) -> value { return split_lines(string_in(x)); }},
    {"replace", substitute},
    {"rsplit", split_backwards},
    {"partition", partition<true>},
    {"rpartition", partition<false>},
    {"removeprefix", without_affix<true>},
    {"removesuffix", without_affix<false>},
    {"find", position},
    {"rfind", last_position},
    {"index", required_position},
    {"count", occurrences},
    {"title", title},
    {"isalpha", consists_of<is_letter>},
    {"isdigit", consists_of<is_digit>},
    {"isalnum", consists_of<is_letter_or_number>},
    {"isspace", consists_of<is_space>},
    {"ljust", justified<'<'>},
    {"rjust", justified<'>'>},
    {"zfill", justified<'='>},
    {"join", join},
    {"format", format},
    {"lower", [](const value& x, arguments&) -> value { return lower(string_in(x)); }},
    {"upper", [](const value& x, arguments&) -> value { return upper(string_in(x)); }},
    {"capitalize", [](const value& x, arguments&) -> value { return capitalize(string_in(x)); }},
});

}  // namespace gradus::detail::jinja::methods
