#pragma once

// What may follow `is`. Jinja calls these tests.

#include <array>
#include <string_view>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {
namespace predicates {

template <class... Types>
value has_type(const value& subject, arguments& /*given*/) {
  return subject.is<Types...>();
}

template <binary_operator Relation>
value relates(const value& subject, arguments& given) {
  return Relation(subject, given.take("other"));
}

inline value leaves_remainder(const value& subject, const value& divisor, integer remainder) {
  if (subject.is<text>()) fail_on_type("a number", subject);
  return equal(modulo(subject, divisor), remainder);
}

/// Of Python's objects, only none, true and false have an identity that does not depend on the interpreter.
inline value is_same(const value& left, const value& right) {
  if (!left.is<none, bool>() && !right.is<none, bool>()) refuse("'sameas' with neither none, true nor false");
  return left.is<bool>() == right.is<bool>() && equal(left, right);
}

inline value is_sequence(const value& subject, arguments& /*given*/) {
  return has_length(subject) && !subject.is(flavor::view);
}

inline constexpr auto table = std::to_array<builtin>({
    {"defined", [](const value& x, arguments&) -> value { return !x.is<undefined>(); }},
    {"undefined", has_type<undefined>},
    {"none", has_type<none>},
    {"boolean", has_type<bool>},
    {"integer", has_type<integer>},
    {"float", has_type<double>},
    {"number", has_type<bool, integer, double>},
    {"string", has_type<text>},
    {"mapping", has_type<mapping>},
    {"callable", has_type<callable, undefined>},
    {"iterable", [](const value& x, arguments&) -> value { return is_iterable(x); }},
    {"sequence", is_sequence},
    {"true", [](const value& x, arguments&) { return is_same(x, true); }},
    {"false", [](const value& x, arguments&) { return is_same(x, false); }},
    {"odd", [](const value& x, arguments&) { return leaves_remainder(x, integer{2}, 1); }},
    {"even", [](const value& x, arguments&) { return leaves_remainder(x, integer{2}, 0); }},
    {"divisibleby", [](const value& x, arguments& given) { return leaves_remainder(x, given.take("num"), 0); }},
    {"sameas", relates<is_same>},
    {"in", relates<is_in>},
    {"==", relates<is_equal>},
    {"eq", relates<is_equal>},
    {"equalto", relates<is_equal>},
    {"!=", relates<is_unequal>},
    {"ne", relates<is_unequal>},
    {"<", relates<is_less>},
    {"lt", relates<is_less>},
    {"lessthan", relates<is_less>},
    {"<=", relates<is_at_most>},
    {"le", relates<is_at_most>},
    {">", relates<is_greater>},
    {"gt", relates<is_greater>},
    {"greaterthan", relates<is_greater>},
    {">=", relates<is_at_least>},
    {"ge", relates<is_at_least>},
});

}  // namespace predicates

inline const builtin& predicate_named(std::string_view name) {
  if (const builtin* found = find_builtin(predicates::table, name)) return *found;
  refuse("the test '", name, '\'');
}

}  // namespace gradus::detail::jinja
