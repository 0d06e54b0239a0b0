#pragma once

// The filters that work on the items of a list or mapping, and the look-up of all filters by name.

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/predicates.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/scalar_filters.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

inline const builtin& filter_named(std::string_view name);

namespace filters {

/// Follows a path such as "function.name" or "calls.0". None leads to the item itself.
inline value follow(value item, const value& path, const value& fallback = none{}) {
  if (path.is<none>()) return item;
  for (const value& part : path.is<text>() ? split_at(string_in(path), ".", -1) : values{path}) {
    const bool is_index = part.is<text>() && is_true(part) && strip_left(string_in(part), "0123456789").empty();
    item = item_of(item, is_index ? value(*scalar_filters::parse_number<integer>(string_in(part))) : part);
    if (item.is<undefined>() && !fallback.is<none>()) item = fallback;
  }
  return item;
}

/// Pairs each item with the key that it is ordered by.
inline entries keyed(const values& items, const value& path, bool minds_case) {
  entries result;
  for (const value& item : items) {
    const value key = follow(item, path);
    result.emplace_back(key.is<text>() && !minds_case ? value(lower(string_in(key))) : key, item);
  }
  return result;
}

/// For the filters whose next parameters are `case_sensitive` and `attribute`.
inline entries keyed(const value& subject, arguments& given) {
  const bool minds_case = given.take_flag("case_sensitive");
  const value path = given.take("attribute", none{});
  if (path.is<text>() && find(string_in(path), ",") != nowhere) refuse("ordering by several attributes");
  return keyed(items_of(subject), path, minds_case);
}

inline value in_order(const entries& items, bool is_reversed) {
  values result;
  for (const auto& entry : sorted(items, is_reversed)) result.push_back(entry.second);
  return result;
}

inline value sort(const value& subject, arguments& given) {
  const bool is_reversed = given.take_flag("reverse");
  return in_order(keyed(subject, given), is_reversed);
}

inline value sort_mapping(const value& subject, arguments& given) {
  const bool minds_case = given.take_flag("case_sensitive");
  const value by = given.take("by", std::string("key"));
  if (string_in(by) != "key" && string_in(by) != "value") fail_on_type("'key' or 'value'", by);
  const integer position = string_in(by) == "key" ? 0 : 1;
  return in_order(keyed(pairs_of(subject), position, minds_case), given.take_flag("reverse"));
}

inline value unique(const value& subject, arguments& given) {
  entries seen;
  std::set<std::string> seen_texts;  // The usual keys, which equal nothing of another type.
  values result;
  for (const auto& [key, item] : keyed(subject, given)) {
    const std::size_t known = seen.size() + seen_texts.size();
    if (key.is<text>()) {
      spend_bytes(bytes_per_step + string_in(key).size());
      seen_texts.insert(string_in(key));
    } else {
      set_entry(seen, key, item);
    }
    if (seen.size() + seen_texts.size() > known) result.push_back(item);
  }
  return {std::move(result), flavor::generator};
}

template <binary_operator Beats>
value best(const value& subject, arguments& given) {
  const entries items = keyed(subject, given);
  if (items.empty()) return {};
  std::size_t leader = 0;
  for (std::size_t i = 1; i < items.size(); ++i)
    leader = is_true(Beats(items[i].first, items[leader].first)) ? i : leader;
  return items[leader].second;
}

inline value sum(const value& subject, arguments& given) {
  const value path = given.take("attribute", none{});
  value total = given.take("start", integer{0});
  for (const value& item : items_of(subject)) total = add(total, follow(item, path));
  return total;
}

inline value join(const value& subject, arguments& given) {
  const std::string separator = printed(given.take("d", std::string()));
  const value path = given.take("attribute", none{});
  std::string result;
  for (std::string_view next; const value& item : items_of(subject)) {
    append(result, std::exchange(next, separator));
    print(result, follow(item, path));
  }
  return result;
}

/// `map` and `select` take any false value, none included, for an empty list.
inline values items_if_any(const value& subject) { return is_true(subject) ? items_of(subject) : values(); }

inline value map(const value& subject, arguments& given) {
  values items = items_if_any(subject);
  if (given.has_positional()) {
    const value name = given.take("filter");
    if (string_in(name) == "map") refuse("'map' of 'map'");  // It would recurse once for each argument.
    const arguments rest = given.take_rest(string_in(name));
    for (value& item : items) item = filter_named(string_in(name))(item, rest);
  } else {
    const value path = given.take("attribute");
    const value fallback = given.take("default", none{});
    for (value& item : items) item = follow(item, path, fallback);
  }
  return {std::move(items), flavor::generator};
}

template <bool Wanted, bool HasPath>
value select(const value& subject, arguments& given) {
  const value path = HasPath ? given.take("attribute") : none{};
  const std::optional<value> name = given.take_if_given("test");
  const arguments rest = given.take_rest(name ? std::string_view(string_in(*name)) : "select");
  values chosen;
  for (const value& item : items_if_any(subject)) {
    const value tested = follow(item, path);
    if (is_true(name ? predicate_named(string_in(*name))(tested, rest) : tested) == Wanted) chosen.push_back(item);
  }
  return {std::move(chosen), flavor::generator};
}

inline value first(const value& subject, arguments& /*given*/) {
  if (subject.is_indexable()) return item_of(subject, integer{0});
  const values items = items_of(subject);
  return items.empty() ? value() : items.front();
}

inline value last(const value& subject, arguments& /*given*/) {
  if (subject.is_indexable()) return item_of(subject, integer{-1});
  return length_of(subject) == 0 ? value() : items_of(subject).back();
}

inline value reverse(const value& subject, arguments& /*given*/) {
  if (subject.is<text>()) return slice_of(subject, none{}, none{}, integer{-1});
  values items = items_of(subject);
  std::ranges::reverse(items);
  return {std::move(items), subject.is(flavor::generator) ? flavor::list : flavor::generator};
}

inline value batch(const value& subject, arguments& given) {
  const integer size = integer_in(given.take("linecount"));
  const value filler = given.take("fill_with", none{});
  if (size < 1) refuse("a batch of ", size, " items");
  values rows;
  values row;
  for (const value& item : items_of(subject)) {
    if (std::ssize(row) == size) rows.emplace_back(std::exchange(row, {}));
    row.push_back(item);
  }
  if (!row.empty()) {
    rows.push_back(add(row, multiply(values{filler}, filler.is<none>() ? 0 : size - std::ssize(row))));
  }
  return {std::move(rows), flavor::generator};
}

inline value pairs(const value& subject, arguments& /*given*/) {
  return {subject.is<undefined>() ? values() : pairs_of(subject), flavor::generator};
}

inline value length(const value& subject, arguments& /*given*/) { return from_size(length_of(subject)); }

inline constexpr auto table = std::to_array<builtin>({
    {"length", length},
    {"count", length},
    {"list", [](const value& x, arguments&) -> value { return items_of(x); }},
    {"items", pairs},
    {"first", first},
    {"last", last},
    {"reverse", reverse},
    {"batch", batch},
    {"join", join},
    {"map", map},
    {"select", select<true, false>},
    {"reject", select<false, false>},
    {"selectattr", select<true, true>},
    {"rejectattr", select<false, true>},
    {"sort", sort},
    {"dictsort", sort_mapping},
    {"unique", unique},
    {"min", best<is_less>},
    {"max", best<is_greater>},
    {"sum", sum},
});

}  // namespace filters

inline const builtin& filter_named(std::string_view name) {
  if (const builtin* found = find_builtin(scalar_filters::table, name)) return *found;
  if (const builtin* found = find_builtin(filters::table, name)) return *found;
  refuse("the filter '", name, '\'');
}

}  // namespace gradus::detail::jinja
