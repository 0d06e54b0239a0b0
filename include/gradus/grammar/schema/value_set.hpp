#pragma once

// The normal form of a schema: for each JSON type, a union of terms that have no logic left in them. What lies inside
// an array or an object stays a schema, to be brought into this form in its turn, which is what lets schemas recurse.

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

using schema_id = std::uint32_t;
inline constexpr schema_id any_value = 0;
inline constexpr schema_id no_value = 1;

/// `long double` holds both a double and a 64-bit integer.
struct number_bound {
  long double value;
  bool is_open = false;
};

struct number_step {
  long double size;
  bool divides = true;
};

struct number_term {
  number_bound low{-std::numeric_limits<long double>::infinity()};
  number_bound high{std::numeric_limits<long double>::infinity()};
  bool allows_integers = true;
  bool allows_fractions = true;
  std::vector<number_step> steps = {};
};

struct count_range {
  std::uint32_t min = 0;
  std::uint32_t max = unbounded;
  friend auto operator<=>(const count_range&, const count_range&) = default;
};

struct string_term {
  regex_id pattern;
  count_range length = {};
};

/// Some item from `start` on fits the schema.
struct item_witness {
  std::uint32_t start;
  schema_id schema;
  friend auto operator<=>(const item_witness&, const item_witness&) = default;
};

struct array_term {
  std::vector<schema_id> prefix = {};
  schema_id rest = any_value;
  std::vector<item_witness> witnesses = {};
  count_range size = {};
  bool is_unique = false;

  [[nodiscard]] schema_id item(std::uint32_t index) const { return index < prefix.size() ? prefix[index] : rest; }
  friend auto operator<=>(const array_term&, const array_term&) = default;
};

struct property {
  regex_id name;  ///< Spelled as in JSON. Equal names have equal ids.
  schema_id schema = any_value;
  bool is_required = false;
  friend auto operator<=>(const property&, const property&) = default;
};

struct key_rule {
  regex_id keys;
  schema_id schema;
  friend auto operator<=>(const key_rule&, const key_rule&) = default;
};

/// One of its alternatives holds. Each is a list of members by ascending name, which all hold.
using member_choice = std::vector<std::vector<property>>;

struct object_term {
  std::vector<property> named = {};      ///< By ascending name. Each holds all that is asked of its value.
  std::vector<key_rule> rules = {};      ///< Every other member with one of these keys fits the schema.
  std::vector<key_rule> witnesses = {};  ///< Some member with one of these keys fits the schema.
  count_range size = {};
  std::vector<member_choice> choices = {};  ///< Further demands, on members that need not be among the named.

  // Only strict mode fills these.
  std::vector<regex_id> declared = {};  ///< The names that `properties` list, in their order.
  regex_id other_keys = no_text;        ///< The keys that other keywords provide for.

  friend auto operator<=>(const object_term&, const object_term&) = default;
};

struct value_set {
  static constexpr unsigned null_bit = 1;
  static constexpr unsigned false_bit = 2;
  static constexpr unsigned true_bit = 4;

  unsigned constants = 0;
  std::vector<number_term> numbers = {};
  std::vector<string_term> strings = {};
  std::vector<array_term> arrays = {};
  std::vector<object_term> objects = {};

  static value_set everything(regex_id any_text) {
    return {null_bit | false_bit | true_bit, {number_term{}}, {string_term{any_text}}, {array_term{}}, {object_term{}}};
  }

  void add(const value_set& other) {
    constants |= other.constants;
    numbers.insert(numbers.end(), other.numbers.begin(), other.numbers.end());
    strings.insert(strings.end(), other.strings.begin(), other.strings.end());
    arrays.insert(arrays.end(), other.arrays.begin(), other.arrays.end());
    objects.insert(objects.end(), other.objects.begin(), other.objects.end());
  }
};

}  // namespace gradus::detail
