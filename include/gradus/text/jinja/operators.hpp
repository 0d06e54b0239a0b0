#pragma once

// The binary operators, as Python has them. Integers have 64 bits here, so an overflow is refused.

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstddef>
#include <string>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/formatting.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

using binary_operator = value (*)(const value& left, const value& right);

[[noreturn]] inline void refuse_large_integer() { refuse("an integer beyond 64 bits"); }

inline bool are_integers(const value& left, const value& right) {
  return left.is<integer, bool>() && right.is<integer, bool>();
}

inline value concatenate(const value& left, const value& right) {
  std::string joined = printed(left);
  print(joined, right);
  return joined;
}

inline value add(const value& left, const value& right) {
  if (left.is<text>() && right.is<text>()) {
    if (!left.is_markup() && !right.is_markup()) return concatenate(left, right);
    std::string joined;
    for (const value& part : {left, right}) {
      append(joined, part.is_markup() ? string_in(part) : escape_html(string_in(part)));
    }
    return {std::move(joined), /*is_markup=*/true};
  }
  if (are_like_lists(left, right)) {
    values items = left.as<sequence>()->items;
    items.insert(items.end(), right.as<sequence>()->items.begin(), right.as<sequence>()->items.end());
    return {std::move(items), left.as<sequence>()->kind};
  }
  if (!left.is_number() || !right.is_number()) {
    fail(failure_code::invalid_argument, "cannot add ", describe(left), " and ", describe(right));
  }
  if (!are_integers(left, right)) return number_in(left) + number_in(right);
  integer sum = 0;
  if (__builtin_add_overflow(integer_in(left), integer_in(right), &sum)) refuse_large_integer();
  return sum;
}

/// Applies an operator. A text or list that nothing else holds grows in place, so that building one is not quadratic.
inline value combine(binary_operator operation, value left, const value& right) {
  const bool appends = operation == concatenate || (operation == add && right.is<text>() && !right.is_markup());
  if (auto* string = left.unshared<text>(); string != nullptr && !string->is_markup && appends) {
    print(string->bytes, right);
    return left;
  }
  if (auto* list = left.unshared<sequence>(); list != nullptr && operation == add && are_like_lists(left, right)) {
    const sequence& more = *right.as<sequence>();
    spend_steps(more.items.size());
    list->items.insert(list->items.end(), more.items.begin(), more.items.end());
    list->depth = std::max(list->depth, more.depth);
    return left;
  }
  return operation(left, right);
}

inline value subtract(const value& left, const value& right) {
  if (!are_integers(left, right)) return number_in(left) - number_in(right);
  integer difference = 0;
  if (__builtin_sub_overflow(integer_in(left), integer_in(right), &difference)) refuse_large_integer();
  return difference;
}

inline value multiply(const value& left, const value& right) {
  if (left.is_number() && !right.is_number()) return multiply(right, left);
  if (left.is<text>()) return {repeat(string_in(left), integer_in(right)), left.is_markup()};
  if (left.is(flavor::list) || left.is(flavor::tuple)) {
    const sequence& list = *left.as<sequence>();
    values items;
    for (integer count = integer_in(right); count > 0 && !list.items.empty(); --count) {
      spend_steps(list.items.size());
      items.insert(items.end(), list.items.begin(), list.items.end());
    }
    return {std::move(items), list.kind};
  }
  if (!are_integers(left, right)) return number_in(left) * number_in(right);
  integer product = 0;
  if (__builtin_mul_overflow(integer_in(left), integer_in(right), &product)) refuse_large_integer();
  return product;
}

inline value power(const value& left, const value& right) {
  if (!are_integers(left, right) || integer_in(right) < 0) {
    const double result = std::pow(number_in(left), number_in(right));
    if (!std::isfinite(result)) refuse("a power that is no finite real number");
    return result;
  }
  value result = integer{1};
  for (integer count = integer_in(right); count > 0; --count) {
    spend_steps(1);
    result = multiply(result, left);
  }
  return result;
}

inline value negate(const value& operand) {
  return operand.is<double>() ? value(-number_in(operand)) : subtract(integer{0}, operand);
}

inline void check_divisor(const value& divisor) {
  if (number_in(divisor) == 0) fail(failure_code::invalid_argument, "division by zero");
}

inline value divide(const value& left, const value& right) {
  check_divisor(right);
  return number_in(left) / number_in(right);
}

/// The result has the sign of the divisor.
inline value modulo(const value& left, const value& right) {
  if (left.is<text>()) return format_with_percent(left, right);
  check_divisor(right);
  if (!are_integers(left, right)) {
    const double divisor = number_in(right);
    // fmod takes a pass for each power of two between its operands.
    spend_bytes(4 *
                static_cast<std::size_t>(std::fmin(std::fdim(std::logb(number_in(left)), std::logb(divisor)), 2048)));
    const double rest = std::fmod(number_in(left), divisor);
    if (rest == 0) return std::copysign(0.0, divisor);
    return (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  }
  const integer divisor = integer_in(right);
  const integer rest = divisor == -1 ? 0 : integer_in(left) % divisor;  // The least integer would trap.
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

inline value floor_divide(const value& left, const value& right) {
  const double dividend = number_in(left);
  const value rest = modulo(left, right);
  if (!are_integers(left, right)) {
    return std::copysign(std::round((dividend - number_in(rest)) / number_in(right)), dividend / number_in(right));
  }
  if (integer_in(right) == -1) return negate(left);
  const bool was_rounded_up = is_true(rest) && (integer_in(left) < 0) != (integer_in(right) < 0);
  return integer_in(left) / integer_in(right) - (was_rounded_up ? 1 : 0);
}

inline value is_equal(const value& left, const value& right) { return equal(left, right); }
inline value is_unequal(const value& left, const value& right) { return !equal(left, right); }
inline value is_less(const value& left, const value& right) { return std::is_lt(compare(left, right)); }
inline value is_at_most(const value& left, const value& right) { return std::is_lteq(compare(left, right)); }
inline value is_greater(const value& left, const value& right) { return std::is_gt(compare(left, right)); }
inline value is_at_least(const value& left, const value& right) { return std::is_gteq(compare(left, right)); }
inline value is_in(const value& left, const value& right) { return contains(right, left); }
inline value is_not_in(const value& left, const value& right) { return !contains(right, left); }

}  // namespace gradus::detail::jinja
