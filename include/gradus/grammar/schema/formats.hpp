#pragma once

// The string formats of JSON Schema, as patterns that match from end to end.

#include <optional>
#include <string>
#include <string_view>

#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// RFC 3339, with the real length of each month. Year 0 and leap seconds are left out: few parsers take them.
inline std::string date_pattern() {
  constexpr std::string_view fourth = "(0[48]|[2468][048]|[13579][26])";
  constexpr std::string_view year = R"(([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9]))";
  constexpr std::string_view day =
      R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
  return concat('(', year, '-', day, R"(|(\d\d)", fourth, '|', fourth, "00)-02-29)");
}

inline constexpr std::string_view time_pattern =
    R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d))";
inline constexpr std::string_view ipv4_pattern =
    R"((((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)))";
inline constexpr std::string_view label_pattern = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
inline constexpr std::string_view pointer_pattern = "(/([^/~]|~[01])*)*";

/// Eight groups, of which the last two may be an IPv4 address, or at most seven around one `::`.
inline std::string ipv6_pattern() {
  constexpr std::string_view group = "[0-9A-Fa-f]{1,4}";
  const std::string last_two = concat('(', group, ':', group, '|', ipv4_pattern, ')');
  std::string pattern = concat("((", group, ":){6}", last_two);
  for (int after = 0; after <= 7; ++after) {
    pattern += after == 7 ? "|::" : concat("|((", group, ":){0,", 6 - after, '}', group, ")?::");
    if (after > 0) pattern += after == 1 ? std::string(group) : concat('(', group, ":){", after - 2, '}', last_two);
  }
  return pattern + ')';
}

/// RFC 3986, and RFC 3987 if `international`.
inline std::string uri_pattern(bool may_be_relative, bool international) {
  const auto unit = [&](std::string_view more) {
    constexpr std::string_view wide = R"(\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD})";
    return concat("([A-Za-z0-9._~!$&'()*+,;=", more, international ? wide : "", "-]|%[0-9A-Fa-f]{2})");
  };
  const std::string host =
      concat(R"((\[()", ipv6_pattern(), R"(|v[0-9A-Fa-f]+\.[\w.~!$&'()*+,;=:-]+)\]|)", unit(""), "*)");
  const std::string rest_of_path = concat("(/", unit(":@/"), "*)?");
  const std::string rooted =
      concat("//(", unit(":"), "*@)?", host, R"((:\d*)?)", rest_of_path, "|/(", unit(":@"), unit(":@/"), "*)?");
  const std::string scheme = "[A-Za-z][A-Za-z0-9+.-]*:";
  const std::string tail = concat(R"((\?)", unit(":@/?"), "*)?(#", unit(":@/?"), "*)?");
  if (!may_be_relative) return concat(scheme, '(', rooted, '|', unit(":@"), unit(":@/"), "*)?", tail);
  return concat("((", scheme, ")?(", rooted, ")?|", scheme, unit(":@"), unit(":@/"), "*|", unit("@"), '+', rest_of_path,
                ')', tail);
}

/// RFC 5321.
inline std::string email_pattern() {
  constexpr std::string_view atom = R"([\w!#$%&'*+/=?^`{|}~-]+)";
  constexpr std::string_view label = "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?";
  return concat('(', atom, R"((\.)", atom, R"()*|"([ !#-\[\]-~]|\\[ -~])*")@()", label, R"((\.)", label, R"()*|\[()",
                ipv4_pattern, "|IPv6:", ipv6_pattern(), R"()\]))");
}

inline std::string duration_pattern() {
  constexpr std::string_view clock = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
  return concat(R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)()", clock, ")?|", clock, R"(|\d+W))");
}

/// RFC 6570.
inline std::string uri_template_pattern() {
  constexpr std::string_view letters = R"((\w|%[0-9A-Fa-f]{2})+)";
  const std::string variable = concat(letters, R"((\.)", letters, R"()*(:[1-9]\d{0,3}|\*)?)");
  return concat(R"(([^\x00-\x20"'%<>\\^`{|}\x7F-\x9F]|%[0-9A-Fa-f]{2}|\{[+#./;?&]?)", variable, "(,", variable,
                R"()*\})*)");
}

/// Nothing for a name that has no pattern here.
inline std::optional<std::string> format_pattern(std::string_view name) {
  if (name == "date") return date_pattern();
  if (name == "time") return std::string(time_pattern);
  if (name == "date-time") return concat(date_pattern(), "[Tt]", time_pattern);
  if (name == "duration") return duration_pattern();
  if (name == "email") return email_pattern();
  if (name == "hostname") return concat(label_pattern, R"((\.)", label_pattern, ")*");
  if (name == "ipv4") return std::string(ipv4_pattern);
  if (name == "ipv6") return ipv6_pattern();
  if (name == "uuid") return "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}";
  if (name == "uri" || name == "iri") return uri_pattern(false, name == "iri");
  if (name == "uri-reference" || name == "iri-reference") return uri_pattern(true, name == "iri-reference");
  if (name == "uri-template") return uri_template_pattern();
  if (name == "json-pointer") return std::string(pointer_pattern);
  if (name == "relative-json-pointer") return concat(R"((0|[1-9]\d*)(#|)", pointer_pattern, ')');
  return std::nullopt;
}

/// The standard defines these, so they cannot be ignored as a made-up name is. They are no regular languages of a
/// workable size.
inline bool is_unenforceable_format(std::string_view name) {
  return name == "regex" || name == "idn-email" || name == "idn-hostname";
}

}  // namespace gradus::detail
