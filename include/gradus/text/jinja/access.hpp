#pragma once

// Reaching into values: iteration, `in`, `x.name`, `x[key]` and slices.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

inline bool is_iterable(const value& subject) { return subject.is<undefined, text, sequence, mapping>(); }

/// What a loop over the value sees.
inline values items_of(const value& subject) {
  if (!is_iterable(subject)) fail_on_type("something to loop over", subject);
  values items;
  if (const auto* list = subject.as<sequence>()) {
    // Python would give what the first use left over, and this subset does not track how much that is.
    if (list->kind == flavor::generator && std::exchange(list->is_used_up, true)) refuse("using a generator twice");
    items = list->items;
  } else if (const auto* map = subject.as<mapping>()) {
    for (const auto& entry : map->entries) items.push_back(entry.first);
  } else if (const auto* string = subject.as<text>()) {
    for (std::string_view rest = string->bytes; !rest.empty();)
      items.emplace_back(std::string(take_character(rest).bytes));
  }
  spend_steps(items.size());
  return items;
}

inline values pairs_of(const value& subject) {
  values pairs;
  for (const auto& [key, item] : entries_in(subject)) pairs.emplace_back(values{key, item}, flavor::tuple);
  return pairs;
}

inline bool has_length(const value& subject) { return is_iterable(subject) && !subject.is(flavor::generator); }

inline std::size_t length_of(const value& subject) {
  if (!has_length(subject)) fail_on_type("something with a length", subject);
  if (const auto* string = subject.as<text>()) return count_characters(string->bytes);
  if (const auto* list = subject.as<sequence>()) return list->items.size();
  return subject.is<mapping>() ? entries_in(subject).size() : 0;
}

inline bool contains(const value& container, const value& item) {
  if (const auto* string = container.as<text>()) return find(string->bytes, string_in(item)) != nowhere;
  if (const auto* map = container.as<mapping>()) {
    check_key(item);
    return find_entry(map->entries, item) != nullptr;
  }
  return std::ranges::any_of(items_of(container), [&](const value& candidate) { return equal(candidate, item); });
}

/// Whether `word` is in a list of words that each have a space on both sides.
inline bool is_among(std::string_view word, std::string_view words) {
  return word.size() < words.size() && word.find(' ') == nowhere && find(words, concat(' ', word, ' ')) != nowhere;
}

/// Python's own attributes hide items of the same name: `schema.items` is a method, whatever the schema holds. The
/// sandbox turns the methods that would change a mapping into undefined values.
inline std::optional<value> python_attribute(const value& subject, const value& name) {
  std::string_view methods = " ";
  if (subject.is<mapping>()) {
    if (is_among(string_in(name), " clear pop popitem setdefault update ")) return name.not_found();
    methods = " copy fromkeys get items keys values ";
  } else if (subject.is<text>()) {
    methods =
        " capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha"
        " isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower"
        " lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip"
        " split splitlines startswith strip swapcase title translate upper zfill ";
  } else if (subject.is_indexable()) {
    methods = subject.is(flavor::list) ? " copy count index " : " count index ";
  } else if (const auto* space = subject.as<attributes*>()) {
    spend_bytes(string_in(name).size());
    if (const auto found = (*space)->find(string_in(name)); found != (*space)->end()) return found->second;
  }
  return is_among(string_in(name), methods) ? std::optional<value>(callable{}) : std::nullopt;
}

/// The characters from `start` to `stop`, without splitting the whole text.
inline std::string substring(std::string_view string, integer start, integer stop) {
  for (integer i = 0; i < start; ++i) take_character(string);
  std::string_view rest = string;
  for (integer i = start; i < stop; ++i) take_character(rest);
  return std::string(string.substr(0, string.size() - rest.size()));
}

inline std::optional<value> python_item(const value& subject, const value& key) {
  if (const auto* map = subject.as<mapping>()) {
    if (const value* item = find_entry(map->entries, key)) return *item;
  } else if (key.is<integer, bool>() && (subject.is<text>() || subject.is_indexable())) {
    const auto length = static_cast<integer>(length_of(subject));
    const integer index = integer_in(key) + (integer_in(key) < 0 ? length : 0);
    if (index < 0 || index >= length) return std::nullopt;
    if (subject.is<text>()) return value(substring(string_in(subject), index, index + 1), subject.is_markup());
    return subject.as<sequence>()->items[static_cast<std::size_t>(index)];
  }
  return std::nullopt;
}

inline void check_defined(const value& subject) {
  if (subject.is<undefined>()) fail(failure_code::invalid_argument, "cannot look inside ", describe(subject));
}

/// `subject.name`
inline value attribute_of(const value& subject, const value& name) {
  check_defined(subject);
  if (auto found = python_attribute(subject, name)) return std::move(*found);
  return python_item(subject, name).value_or(name.not_found());
}

/// `subject[key]`
inline value item_of(const value& subject, const value& key) {
  check_defined(subject);
  if (auto found = python_item(subject, key)) return std::move(*found);
  return key.is<text>() ? python_attribute(subject, key).value_or(key.not_found()) : value();
}

/// `subject[from:to:by]`, where a part that is left out is none.
inline value slice_of(const value& subject, const value& from, const value& to, const value& by) {
  if (!subject.is<text>() && !subject.is_indexable()) fail_on_type("a string or a list to slice", subject);
  const auto length = static_cast<integer>(length_of(subject));
  const integer step = by.is<none>() ? 1 : std::clamp(integer_in(by), -length - 1, length + 1);
  if (step == 0) fail(failure_code::invalid_argument, "the step of a slice is zero");

  const integer lowest = step > 0 ? 0 : -1;
  const integer highest = lowest + length;
  const auto bound = [&](const value& given, integer fallback) {
    if (given.is<none>()) return fallback;
    return std::clamp(integer_in(given) + (integer_in(given) < 0 ? length : 0), lowest, highest);
  };
  const integer start = bound(from, step > 0 ? lowest : highest);
  const integer stop = bound(to, step > 0 ? highest : lowest);
  if (subject.is<text>() && step == 1) return {substring(string_in(subject), start, stop), subject.is_markup()};

  const values characters = subject.is<text>() ? items_of(subject) : values();
  const values& items = subject.is<text>() ? characters : subject.as<sequence>()->items;
  values chosen;
  for (integer i = start; step > 0 ? i < stop : i > stop; i += step)
    chosen.push_back(items[static_cast<std::size_t>(i)]);
  if (const auto* list = subject.as<sequence>()) return {std::move(chosen), list->kind};

  std::string joined;
  for (const value& item : chosen) joined += string_in(item);
  return {std::move(joined), subject.is_markup()};
}

}  // namespace gradus::detail::jinja
