#pragma once

// A Jinja template as a whole: text in, JSON variables in, text out, and errors that say where.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <gradus/text/jinja/lexer.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/renderer.hpp>
#include <gradus/text/jinja/scope.hpp>
#include <gradus/text/jinja/statement_parser.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/syntax.hpp>
#include <gradus/text/jinja/token_stream.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

inline value from_json(const nlohmann::ordered_json& json, int depth = 0) {
  check_depth(depth, max_depth, "data is");
  if (json.is_null()) return none{};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() && !std::in_range<integer>(json.get<std::uint64_t>())) refuse_large_integer();
  if (json.is_number()) return json.get<integer>();
  if (json.is_array()) {
    values items;
    for (const auto& item : json) items.push_back(from_json(item, depth + 1));
    return items;
  }
  if (!json.is_object()) refuse("JSON of the type '", json.type_name(), '\'');
  entries map;
  for (auto entry = json.begin(); entry != json.end(); ++entry)
    map.emplace_back(entry.key(), from_json(*entry, depth + 1));
  return map;
}

inline block parse_program(std::string_view source, std::string_view origin) {
  if (source.size() > max_source_bytes) {
    fail(failure_code::limit_exceeded, origin, ": the template is over ", max_source_bytes >> 20, " MiB long");
  }
  reset_work();
  const std::string plain = with_plain_line_ends(source);
  token_stream tokens(plain);
  try {
    return statement_parser(tokens).parse_template();
  } catch (const failure& error) {
    fail(error.code(), origin, ", line ", tokens.line(), ": ", error.what());
  }
}

class program {
 public:
  /// `origin` names the source in errors.
  program(std::string_view source, std::string origin)
      : origin_(std::move(origin)), body_(parse_program(source, origin_)) {
    for_each_expression(body_, [&](const expression& node) {
      if (node.kind == form::literal && node.constant.is<text>()) (literals_ += string_in(node.constant)) += '\0';
    });
  }

  /// Whether the template's own text, or one of its strings, holds `word`.
  [[nodiscard]] bool spells(std::string_view word) const { return find(literals_, word) != nowhere; }

  [[nodiscard]] value read_variable(std::string_view name, const nlohmann::ordered_json& json) const {
    try {
      return from_json(json);
    } catch (const failure& error) {
      fail(error.code(), origin_, ", the variable '", name, "': ", error.what());
    }
  }

  /// The work counts on from the caller's `reset_work`, since making the variables is part of it.
  [[nodiscard]] std::string render(scope variables) const {
    renderer run(std::move(variables));
    try {
      return run.render(body_);
    } catch (const failure& error) {
      fail(error.code(), origin_, ", line ", run.line(), ": ", error.what());
    }
  }

 private:
  std::string origin_;
  block body_;
  std::string literals_;  ///< A NUL follows each, so that no word is found across two.
};

}  // namespace gradus::detail::jinja
