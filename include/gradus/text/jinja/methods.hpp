#pragma once

// The methods of lists and mappings, and the look-up of all methods by name.

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/string_methods.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {
namespace methods {

inline value copy(const value& subject, arguments& /*given*/) { return subject; }

inline value index_of_item(const value& subject, arguments& given) {
  const value wanted = given.take("value");
  const values& items = subject.as<sequence>()->items;
  const auto found = std::ranges::find_if(items, [&](const value& item) { return equal(item, wanted); });
  if (found == items.end()) fail(failure_code::invalid_argument, "index: the item is not in the list");
  return integer{found - items.begin()};
}

inline value count_of_item(const value& subject, arguments& given) {
  const value wanted = given.take("value");
  return integer{std::ranges::count_if(items_of(subject), [&](const value& item) { return equal(item, wanted); })};
}

inline constexpr auto of_lists =
    std::to_array<builtin>({{"index", index_of_item}, {"count", count_of_item}, {"copy", copy}});

inline value from_keys(const value& /*subject*/, arguments& given) {
  const values keys = items_of(given.take("iterable"));
  const value item = given.take("value", none{});
  entries result;
  for (const value& key : keys) set_entry(result, key, item);
  return result;
}

inline constexpr auto of_dict = std::to_array<builtin>({{"fromkeys", from_keys}});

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
    {"copy", copy},
});

}  // namespace methods

inline const builtin& method_named(const value& subject, std::string_view name) {
  check_defined(subject);
  const builtin* found = nullptr;
  if (subject.is<text>() && !subject.is_markup()) found = find_builtin(methods::of_strings, name);
  if (subject.is<mapping>()) found = find_builtin(methods::of_mappings, name);
  if (subject.is_indexable()) found = find_builtin(methods::of_lists, name);
  if (const auto* function = subject.as<callable>();
      function != nullptr && function->macro == nullptr && function->function == "dict") {
    found = find_builtin(methods::of_dict, name);
  }
  if (found == nullptr)
    refuse("the method '", name, "' of ", subject.is_markup() ? "a safe string" : describe(subject));
  return *found;
}

}  // namespace gradus::detail::jinja
