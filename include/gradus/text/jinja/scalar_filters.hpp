#pragma once

// The filters that take one string, number or other value as a whole.

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/formatting.hpp>
#include <gradus/text/jinja/json_output.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja::scalar_filters {

inline value fall_back(const value& subject, arguments& given) {
  const value fallback = given.take("default_value", std::string());
  const bool replaces_false = given.take_flag("boolean");
  return subject.is<undefined>() || (replaces_false && !is_true(subject)) ? fallback : subject;
}

inline value trim(const value& subject, arguments& given) {
  const value characters = given.take("chars", none{});
  return {std::string(strip(printed(subject), character_set_in(characters))), subject.is_markup()};
}

inline value substitute(const value& subject, arguments& given) {
  const std::string from = printed(given.take("old"));
  const std::string to = printed(given.take("new"));
  const value count = given.take("count", none{});
  return replace(printed(subject), from, to, count.is<none>() ? -1 : integer_in(count));
}

/// Unlike Python's `str.title`, the filter starts a word only after a space, a hyphen or an opening bracket.
inline value title(const value& subject, arguments& /*given*/) {
  const auto divides = [](const character& next) { return is_space(next.code) || belongs_to(next, "-({[<"); };
  const std::string whole = printed(subject);
  std::string result;
  for (std::string_view rest = whole; !rest.empty();) {
    const character first = take_character(rest);
    const std::string_view tail = rest;
    while (!divides(first) && !rest.empty() && !divides(first_character(rest))) take_character(rest);
    append(result, upper(first.bytes) + lower(tail.substr(0, tail.size() - rest.size())));
  }
  return result;
}

inline std::string indentation_in(const value& width) {
  return width.is<text>() ? string_in(width) : repeat(" ", integer_in(width));
}

inline value indent(const value& subject, arguments& given) {
  const std::string margin = indentation_in(given.take("width", integer{4}));
  const bool indents_first = given.take_flag("first");
  const bool indents_blank = given.take_flag("blank");
  std::string result;
  const values lines = split_lines(string_in(subject) + '\n');
  for (const value& line : lines) {
    const bool is_first = &line == lines.data();
    if (!is_first) append(result, "\n");
    if (is_first ? indents_first : indents_blank || is_true(line)) append(result, margin);
    append(result, string_in(line));
  }
  return {std::move(result), subject.is_markup()};
}

inline value to_json(const value& subject, arguments& given) {
  json_style style;
  style.is_ascii = given.take_flag("ensure_ascii");
  if (const value width = given.take("indent", none{}); !width.is<none>()) {
    style.indent = indentation_in(width);
    style.item_separator = ",";
  }
  if (const value separators = given.take("separators", none{}); !separators.is<none>()) {
    const values pair = items_of(separators);
    if (pair.size() != 2) fail_on_type("two separators", separators);
    style.item_separator = string_in(pair[0]);
    style.key_separator = string_in(pair[1]);
  }
  style.sorts_keys = given.take_flag("sort_keys");
  std::string result;
  style.write(result, subject);
  return result;
}

/// The number that is the whole of a text.
template <class Number>
std::optional<Number> parse_number(std::string_view digits) {
  spend_bytes(digits.size());
  digits = strip(digits);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::result_out_of_range) refuse("a number beyond 64 bits");
  return error == std::errc{} && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

inline std::optional<double> float_from(const value& subject) {
  if (subject.is<text>()) return parse_number<double>(string_in(subject));
  return subject.is_number() || subject.is<undefined>() ? std::optional(number_in(subject)) : std::nullopt;
}

inline value to_float(const value& subject, arguments& given) {
  const value fallback = given.take("default", 0.0);
  const std::optional<double> number = float_from(subject);
  return number ? value(*number) : fallback;
}

inline value to_integer(const value& subject, arguments& given) {
  value fallback = given.take("default", integer{0});
  if (subject.is<integer>()) return subject;
  if (const auto whole = subject.is<text>() ? parse_number<integer>(string_in(subject)) : std::nullopt) return *whole;
  const std::optional<double> number = float_from(subject);
  if (!number || std::isnan(*number)) return fallback;
  if (std::abs(*number) >= 0x1p63) refuse_large_integer();
  return static_cast<integer>(*number);
}

inline value absolute(const value& subject, arguments& /*given*/) {
  return std::signbit(number_in(subject)) ? negate(subject) : add(subject, integer{0});
}

inline value rounded(const value& subject, arguments& given) {
  const integer decimals = integer_in(given.take("precision", integer{0}));
  const std::string method = string_in(given.take("method", std::string("common")));
  if (method == "common") {
    const std::string digits = with_decimals(number_in(subject), decimals);
    return subject.is<double>() ? value(parse_number<double>(digits).value_or(0.0)) : value(integer_in(subject));
  }
  if (method != "ceil" && method != "floor") fail(failure_code::invalid_argument, "round: no method '", method, '\'');
  const double scale = number_in(power(integer{10}, decimals));
  const double scaled = number_in(subject) * scale;
  return ((method == "ceil" ? std::ceil(scaled) : std::floor(scaled)) + 0.0) / scale;  // Python has no integer -0.
}

inline value format(const value& subject, arguments& given) {
  const value values_given = given.has_positional() || given.size() == 0 ? value(given.take_positional(), flavor::tuple)
                                                                         : value(given.take_keyword_entries());
  return format_with_percent(value(printed(subject), subject.is_markup()), values_given);
}

inline value escape(const value& subject, arguments& /*given*/) {
  return subject.is_markup() ? subject : value(escape_html(printed(subject)), /*is_markup=*/true);
}

inline value truncate(const value& subject, arguments& given) {
  const integer length = integer_in(given.take("length", integer{255}));
  const bool cuts_words = given.take_flag("killwords");
  const value end = given.take("end", std::string("..."));
  const integer leeway = integer_in(given.take("leeway", integer{5}));
  const auto end_length = static_cast<integer>(length_of(end));
  if (length < end_length || leeway < 0)
    fail(failure_code::invalid_argument, "truncate: the length or leeway is too small");
  if (static_cast<integer>(length_of(subject)) - length <= leeway) return subject;
  const std::string kept = substring(string_in(subject), 0, length - end_length);
  return add(value(cuts_words ? kept : kept.substr(0, kept.rfind(' ')), subject.is_markup()), end);
}

inline constexpr auto table = std::to_array<builtin>({
    {"trim", trim},
    {"tojson", to_json},
    {"default", fall_back},
    {"d", fall_back},
    {"string", [](const value& x, arguments&) { return value(printed(x), x.is_markup()); }},
    {"safe", [](const value& x, arguments&) { return value(printed(x), /*is_markup=*/true); }},
    {"lower", [](const value& x, arguments&) { return value(lower(printed(x)), x.is_markup()); }},
    {"upper", [](const value& x, arguments&) { return value(upper(printed(x)), x.is_markup()); }},
    {"capitalize", [](const value& x, arguments&) { return value(capitalize(printed(x)), x.is_markup()); }},
    {"title", title},
    {"replace", substitute},
    {"indent", indent},
    {"int", to_integer},
    {"float", to_float},
    {"abs", absolute},
    {"round", rounded},
    {"format", format},
    {"escape", escape},
    {"e", escape},
    {"truncate", truncate},
});

}  // namespace gradus::detail::jinja::scalar_filters
