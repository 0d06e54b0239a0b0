#pragma once

// A Jinja template as a whole: text in, JSON variables in, text out, and errors that say where.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/jinja/lexer.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/renderer.hpp>
#include <gradus/text/jinja/scope.hpp>
#include <gradus/text/jinja/statement_parser.hpp>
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

/// Views, so that nothing is copied before its depth is checked. A later entry hides an earlier one of the same name.
using variable_list = std::vector<std::pair<std::string_view, const nlohmann::ordered_json*>>;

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

inline std::string render_program(const block& body, const variable_list& variables, std::string_view origin) {
  reset_work();
  scope top;
  for (const auto& [name, json] : variables) {
    try {
      top.set(name, from_json(*json));
    } catch (const failure& error) {
      fail(error.code(), origin, ", the variable '", name, "': ", error.what());
    }
  }
  renderer run(std::move(top));
  try {
    return run.render(body);
  } catch (const failure& error) {
    fail(error.code(), origin, ", line ", run.line(), ": ", error.what());
  }
}

class program {
 public:
  /// `origin` names the source in errors.
  program(std::string_view source, std::string origin)
      : origin_(std::move(origin)), body_(parse_program(source, origin_)) {}

  [[nodiscard]] std::string render(const variable_list& variables) const {
    return render_program(body_, variables, origin_);
  }

 private:
  std::string origin_;
  block body_;
};

}  // namespace gradus::detail::jinja
