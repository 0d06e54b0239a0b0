#pragma once

// Python's two ways to fill in a text: `'%s' % x` and `'{}'.format(x)`.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

/// Rounds the exact value, with a tie going to the even digit.
inline std::string with_decimals(double number, integer decimals) {
  if (std::isnan(number)) return "nan";
  if (decimals < 0 || decimals > 100) refuse("writing a number with ", decimals, " decimals");
  std::array<char, 512> buffer{};
  char* const first = buffer.data();
  return {
      first,
      std::to_chars(first, first + buffer.size(), number, std::chars_format::fixed, static_cast<int>(decimals)).ptr};
}

/// `side` is where the text goes: '<', '>', or '=' for zeros between its sign and its digits.
inline std::string padded(std::string content, integer width, char side) {
  const auto length = static_cast<integer>(count_characters(content));
  const std::size_t sign = side == '=' && (content.starts_with('-') || content.starts_with('+')) ? 1 : 0;
  return content.insert(side == '<' ? content.size() : sign,
                        repeat(side == '=' ? "0" : " ", std::max(width, length) - length));
}

namespace formatting {

inline bool take(std::string_view& rest, char wanted) {
  const bool found = rest.starts_with(wanted);
  if (found) rest.remove_prefix(1);
  return found;
}

inline std::optional<integer> take_count(std::string_view& rest) {
  unsigned count = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), count);
  if (error != std::errc{}) return std::nullopt;
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return count;
}

inline std::string_view take_through(std::string_view& rest, char closer) {
  const std::string_view inside = rest.substr(0, rest.find(closer));
  rest.remove_prefix(inside.size());
  if (!take(rest, closer)) fail(failure_code::invalid_argument, "a format lacks its '", closer, '\'');
  return inside;
}

/// What both ways share, as in `08.2f`.
struct layout {
  bool has_zeros;
  integer width;
  std::optional<integer> precision;
  char kind;  ///< NUL if none is given.

  explicit layout(std::string_view& rest)
      : has_zeros(take(rest, '0')),
        width(take_count(rest).value_or(0)),
        precision(take(rest, '.') ? std::optional(take_count(rest).value_or(0)) : std::nullopt),
        kind(rest.empty() ? '\0' : take_character(rest).bytes.front()) {}

  [[nodiscard]] std::string written(const value& item) const {
    if (kind == 'f') return with_decimals(number_in(item), precision.value_or(6));
    if (precision) refuse("a precision in a format other than 'f'");
    if (kind == 'd' && item.is<double>()) return with_decimals(std::trunc(number_in(item)) + 0.0, 0);  // Never -0.
    if (kind == 'd') return concat(integer_in(item));
    if (kind == 's' || kind == '\0') return printed(item);
    if (kind != 'r') refuse("a format other than 's', 'r', 'd' and 'f'");
    std::string result;
    print_representation(result, item);
    return result;
  }
};

inline const value& item_at(const values& items, std::size_t index) {
  if (index >= items.size()) fail(failure_code::invalid_argument, "a format has more fields than values");
  return items[index];
}

inline const value& item_named(const entries& items, std::string_view name) {
  const value* item = find_entry(items, std::string(name));
  if (item == nullptr) fail(failure_code::invalid_argument, "a format has no value for '", name, '\'');
  return *item;
}

/// `rest` is what follows the colon of a field.
inline std::string in_braces(const value& item, std::string_view rest) {
  if (rest.empty()) return printed(item);
  if (!item.is<text, integer, double>()) refuse("a layout for ", describe(item), " in 'format'");
  const char side = take(rest, '<') ? '<' : (take(rest, '>') ? '>' : '\0');
  const bool lacks_decimals = rest.ends_with(".f");
  const layout how(rest);
  const bool suits = how.kind == '\0' || how.kind == 'f' || (how.kind == 's' && item.is<text>()) ||
                     (how.kind == 'd' && item.is<integer>());
  if (!rest.empty() || lacks_decimals || !suits || (how.has_zeros && (side != '\0' || item.is<text>()))) {
    refuse("this layout of a field in 'format'");
  }
  const char usual = how.has_zeros ? '=' : (item.is<text>() ? '<' : '>');
  return padded(how.written(item), how.width, side != '\0' ? side : usual);
}

}  // namespace formatting

inline value format_with_percent(const value& subject, const value& given) {
  using namespace formatting;
  if (subject.is_markup()) refuse("formatting a safe string");
  const values items = given.is(flavor::tuple) ? items_of(given) : values{given};
  std::size_t used = 0;
  std::string result;
  for (std::string_view rest = string_in(subject); !rest.empty();) {
    if (!take(rest, '%') || rest.starts_with('%')) {
      append(result, take_character(rest).bytes);
      continue;
    }
    const value& item =
        take(rest, '(') ? item_named(entries_in(given), take_through(rest, ')')) : item_at(items, used++);
    const bool is_left = take(rest, '-');
    const layout how(rest);
    if (how.kind == '\0') fail(failure_code::invalid_argument, "a format ends inside a field");
    const bool has_zeros = how.has_zeros && (how.kind == 'd' || how.kind == 'f');
    append(result, padded(how.written(item), how.width, is_left ? '<' : (has_zeros ? '=' : '>')));
  }
  // Python lets anything that has items, but for a tuple or a string, go unused: it might have been meant for names.
  if (used < items.size() && !given.is<mapping, undefined>() && !given.is(flavor::list) && !given.is(flavor::range)) {
    fail(failure_code::invalid_argument, "a format has fewer fields than values");
  }
  return result;
}

inline std::string format_with_braces(std::string_view rest, const values& positional, const entries& named) {
  using namespace formatting;
  std::size_t used = 0;
  std::string result;
  while (!rest.empty()) {
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      rest.remove_prefix(1);
    } else if (rest.starts_with('}')) {
      fail(failure_code::invalid_argument, "a format has a single '}'");
    } else if (take(rest, '{')) {
      std::string_view field = take_through(rest, '}');
      std::string_view name = field.substr(0, field.find(':'));
      field.remove_prefix(std::min(name.size() + 1, field.size()));
      if (name.find_first_of(".[!{") != nowhere) refuse("the field '", name, "' in 'format'");
      const std::optional<integer> index = name.empty() ? static_cast<integer>(used++) : take_count(name);
      if (index && !name.empty()) refuse("a field in 'format' whose name starts with a digit");
      append(result,
             in_braces(index ? item_at(positional, static_cast<std::size_t>(*index)) : item_named(named, name), field));
      continue;
    }
    append(result, take_character(rest).bytes);
  }
  return result;
}

}  // namespace gradus::detail::jinja
