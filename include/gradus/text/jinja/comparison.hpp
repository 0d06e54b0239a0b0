#pragma once

// Python's equality and order.

#include <algorithm>
#include <compare>
#include <list>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

inline bool equal(const value& left, const value& right);

/// The item under a key, or null.
inline const value* find_entry(const entries& map, const value& key) {
  for (const auto& [candidate, item] : map) {
    if (equal(candidate, key)) return &item;
  }
  return nullptr;
}

inline void check_key(const value& key) {
  if (key.is<mapping>() || key.is(flavor::list)) fail_on_type("a key", key);
  if (!key.is(flavor::tuple)) return;
  spend_steps(key.as<sequence>()->items.size());
  for (const value& part : key.as<sequence>()->items) check_key(part);
}

/// A key that is there already keeps its place.
inline void set_entry(entries& map, const value& key, value item) {
  check_key(key);
  const auto found = std::ranges::find_if(map, [&](const auto& entry) { return equal(entry.first, key); });
  if (found != map.end()) {
    found->second = std::move(item);
  } else {
    map.emplace_back(key, std::move(item));
  }
}

inline std::partial_ordering compare_numbers(const value& left, const value& right) {
  if (left.is<double>() || right.is<double>()) return number_in(left) <=> number_in(right);
  return integer_in(left) <=> integer_in(right);
}

inline std::strong_ordering compare_strings(std::string_view left, std::string_view right) {
  spend_bytes(std::min(left.size(), right.size()));
  return left <=> right;  // UTF-8 sorts by bytes as it does by code points.
}

inline bool equal_sequences(const sequence& left, const sequence& right) {
  if (left.kind != right.kind || left.kind == flavor::generator) return &left == &right;
  if (left.kind == flavor::view) refuse("comparing views of mappings");
  return std::ranges::equal(left.items, right.items, equal);
}

inline bool equal_entries(const entries& left, const entries& right) {
  return left.size() == right.size() && std::ranges::all_of(left, [&](const auto& entry) {
           const value* other = find_entry(right, entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

inline bool equal(const value& left, const value& right) {
  spend_bytes(bytes_per_step / 4);  // Each look-up in a mapping makes several of these, and they are quick.
  if (left.is<text>() && right.is<text>()) {
    return string_in(left).size() == string_in(right).size() &&
           std::is_eq(compare_strings(string_in(left), string_in(right)));
  }
  if (left.is_number() && right.is_number()) return std::is_eq(compare_numbers(left, right));
  if (left.is<sequence>() && right.is<sequence>()) return equal_sequences(*left.as<sequence>(), *right.as<sequence>());
  if (left.is<mapping>() && right.is<mapping>()) return equal_entries(entries_in(left), entries_in(right));
  if (left.is<attributes*>() && right.is<attributes*>()) return *left.as<attributes*>() == *right.as<attributes*>();
  if (left.is<callable>() && right.is<callable>()) refuse("comparing functions");
  return (left.is<none>() && right.is<none>()) || (left.is<undefined>() && right.is<undefined>());
}

inline bool are_like_lists(const value& left, const value& right) {
  return (left.is(flavor::list) && right.is(flavor::list)) || (left.is(flavor::tuple) && right.is(flavor::tuple));
}

inline std::partial_ordering compare(const value& left, const value& right) {
  spend_steps(1);
  if (left.is_number() && right.is_number()) return compare_numbers(left, right);
  if (left.is<text>() && right.is<text>()) return compare_strings(string_in(left), string_in(right));
  if (!are_like_lists(left, right)) {
    fail(failure_code::invalid_argument, "cannot order ", describe(left), " and ", describe(right));
  }
  const values& first = left.as<sequence>()->items;
  const values& second = right.as<sequence>()->items;
  const auto [one, other] = std::ranges::mismatch(first, second, equal);
  if (one == first.end() || other == second.end()) return first.size() <=> second.size();
  return compare(*one, *other);
}

/// A stable sort by keys. That of a list is safe when NaN breaks the order, and libstdc++ 12's `stable_sort` warns
/// under Clang 19.
inline entries sorted(const entries& items, bool is_reversed = false) {
  std::list<entries::value_type> list(items.begin(), items.end());
  list.sort([&](const auto& left, const auto& right) {
    if (equal(left.first, right.first)) return false;  // Equal keys need no order: they may all be undefined.
    const std::partial_ordering order = compare(left.first, right.first);
    return is_reversed ? std::is_gt(order) : std::is_lt(order);
  });
  return {list.begin(), list.end()};
}

}  // namespace gradus::detail::jinja
