#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/grammar.hpp>
#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/parser.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/rules/gbnf.hpp>
#include <gradus/grammar/rules/kbnf.hpp>
#include <gradus/grammar/rules/rule_network.hpp>
#include <gradus/grammar/schema/compile.hpp>
#include <gradus/io/text_file.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

inline std::string_view grammar_source(std::string_view language, std::string_view text) {
  constexpr std::size_t max_mebibytes = 16;
  if (text.size() > max_mebibytes << 20U) {
    fail(failure_code::limit_exceeded, language, ": the text is longer than ", max_mebibytes, " MiB");
  }
  return without_byte_order_mark(text, language);
}

template <class Parser>
std::unique_ptr<network> compile_rules(std::string_view language, std::string_view text, const grammar_options& options,
                                       std::string_view default_start) {
  std::string lines;  // A quoted text may span lines, and must not depend on how the file ends them.
  for (const char byte : grammar_source(language, text)) {
    if (byte == '\n' && lines.ends_with('\r')) lines.pop_back();
    lines += byte;
  }
  regex_pool pool;
  rule_set rules = Parser(pool, lines).parse(options.start_symbol.empty() ? default_start : options.start_symbol);
  return std::make_unique<rule_network>(std::move(pool), std::move(rules));
}

}  // namespace detail

GRADUS_DEFINITION grammar::grammar(std::string_view language, std::unique_ptr<detail::network> compiled,
                                   grammar_ending ending)
    : ending_(ending) {
  if (compiled->edges(0).empty()) detail::fail(failure_code::invalid_argument, language, ": no text can match");
  if (ending == grammar_ending::eager) {
    if (const detail::earley_parser parser(compiled->clone()); !parser.can_go_on(parser.start())) {
      detail::fail(failure_code::invalid_argument, language,
                   ": only the empty text matches, and it cannot end eagerly");
    }
  }
  network_ = std::move(compiled);
}

GRADUS_DEFINITION grammar grammar::kbnf(std::string_view text, const grammar_options& options) {
  return {"kbnf", detail::compile_rules<detail::kbnf_parser>("kbnf", text, options, "start"),
          options.ending.value_or(grammar_ending::eager)};
}

GRADUS_DEFINITION grammar grammar::gbnf(std::string_view text, const grammar_options& options) {
  return {"gbnf", detail::compile_rules<detail::gbnf_parser>("gbnf", text, options, "root"),
          options.ending.value_or(grammar_ending::end_token)};
}

GRADUS_DEFINITION grammar grammar::regex(std::string_view text, const grammar_options& options) {
  detail::regex_pool pool;
  detail::rule_set rules;
  rules.bodies.push_back({.symbol = detail::parse_regex(pool, detail::grammar_source("regex", text))});
  return {"regex", std::make_unique<detail::rule_network>(std::move(pool), std::move(rules)),
          options.ending.value_or(grammar_ending::end_token)};
}

GRADUS_DEFINITION grammar grammar::json_schema(std::string_view text, const grammar_options& options) {
  detail::schema_document document(detail::grammar_source("json_schema", text), options.strict_schema);
  grammar result("json_schema", detail::compile_json_schema(document, options.max_whitespace),
                 options.ending.value_or(grammar_ending::end_token));
  result.warnings_ = detail::schema_warnings(document);
  return result;
}

}  // namespace gradus
