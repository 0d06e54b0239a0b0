#pragma once

// The methods of strings and mappings.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {
namespace methods {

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

inline value join(const value& subject, arguments& given) {
  std::string result;
  for (std::string_view separator; const value& item : items_of(given.take("iterable"))) {
    append(result, std::exchange(separator, string_in(subject)));
    append(result, string_in(item));
  }
  return result;
}

inline value format(const value& subject, arguments& given) {
  std::string result;
  for (std::string_view rest = string_in(subject); !rest.empty();) {
    const bool is_pair = rest.starts_with("{}") || rest.starts_with("{{") || rest.starts_with("}}");
    if (!is_pair && (rest[0] == '{' || rest[0] == '}')) refuse("a field of 'format' other than {}");
    append(result, rest.starts_with("{}") ? printed(given.take("{}")) : std::string(1, rest[0]));
    rest.remove_prefix(is_pair ? 2 : 1);
  }
  return result;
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
    {"find", position},
    {"join", join},
    {"format", format},
    {"lower", [](const value& x, arguments&) -> value { return lower(string_in(x)); }},
    {"upper", [](const value& x, arguments&) -> value { return upper(string_in(x)); }},
    {"capitalize", [](const value& x, arguments&) -> value { return capitalize(string_in(x)); }},
});

inline value get(const value& subject, arguments& given) {
  const value key = given.take("key");
  check_key(key);
  const value fallback = given.take("default", none{});
  const value* item = find_entry(entries_in(subject), key);
  return item != nullptr ? *item : fallback;
}

inline value values_of(const value& subject, arguments& /*given*/) {
  values items;
  for (const auto& entry : entries_in(subject)) items.push_back(entry.second);
  return {std::move(items), flavor::view};
}

inline constexpr auto of_mappings = std::to_array<builtin>({
    {"get", get},
    {"items", [](const value& x, arguments&) { return value(pairs_of(x), flavor::view); }},
    {"keys", [](const value& x, arguments&) { return value(items_of(x), flavor::view); }},
    {"values", values_of},
});

}  // namespace methods

inline const builtin& method_named(const value& subject, std::string_view name) {
  check_defined(subject);
  const builtin* found = nullptr;
  if (subject.is<text>() && !subject.is_markup()) found = find_builtin(methods::of_strings, name);
  if (subject.is<mapping>()) found = find_builtin(methods::of_mappings, name);
  if (found == nullptr)
    refuse("the method '", name, "' of ", subject.is_markup() ? "a safe string" : describe(subject));
  return *found;
}

}  // namespace gradus::detail::jinja
