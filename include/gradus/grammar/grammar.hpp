#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/network.hpp>
#include <gradus/grammar/options.hpp>
#include <gradus/grammar/regex/parser.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/rules/gbnf.hpp>
#include <gradus/grammar/rules/kbnf.hpp>
#include <gradus/grammar/rules/rule_network.hpp>
#include <gradus/grammar/schema/compile.hpp>
#include <gradus/io/text_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {

/// A set of texts, compiled. It knows no vocabulary, and is immutable, cheap to copy and shareable between threads.
///
/// A syntax error is a `bad_format` failure with its line and column. What cannot be enforced is `unsupported`, and a
/// grammar that no text fits is an `invalid_argument`.
class grammar {
 public:
  static grammar kbnf(std::string_view text, const grammar_options& options = {}) {
    return from_rules<detail::kbnf_parser>("kbnf", text, options, "start", grammar_ending::eager);
  }

  static grammar gbnf(std::string_view text, const grammar_options& options = {}) {
    return from_rules<detail::gbnf_parser>("gbnf", text, options, "root", grammar_ending::end_token);
  }

  /// The whole text must match. The dialect is that of Rust's `regex`, with look-ahead.
  static grammar regex(std::string_view text, const grammar_options& options = {}) {
    detail::regex_pool pool;
    detail::rule_set rules;
    rules.bodies.push_back({.symbol = detail::parse_regex(pool, source("regex", text))});
    return {"regex", std::make_shared<detail::rule_network>(std::move(pool), std::move(rules)),
            options.ending.value_or(grammar_ending::end_token)};
  }

  /// The JSON texts that are valid against a schema, which is given as JSON text.
  static grammar json_schema(std::string_view text, const grammar_options& options = {}) {
    return {"json_schema", detail::compile_json_schema(source("json_schema", text), options.max_whitespace),
            options.ending.value_or(grammar_ending::end_token)};
  }

  [[nodiscard]] grammar_ending ending() const noexcept { return ending_; }

 private:
  friend class grammar_matcher;

  static constexpr std::size_t max_source_bytes = std::size_t{16} << 20U;

  grammar(std::string_view language, std::shared_ptr<detail::network> compiled, grammar_ending ending)
      : network_(compiled), ending_(ending) {
    if (compiled->edges(0).empty()) detail::fail(failure_code::invalid_argument, language, ": no text can match");
    if (ending != grammar_ending::eager) return;
    if (const detail::earley_parser parser(compiled->clone()); !parser.can_go_on(parser.start())) {
      detail::fail(failure_code::invalid_argument, language,
                   ": only the empty text matches, and it cannot end eagerly");
    }
  }

  static std::string_view source(std::string_view language, std::string_view text) {
    if (text.size() > max_source_bytes) {
      detail::fail(failure_code::limit_exceeded, language, ": the text is longer than ", max_source_bytes >> 20U,
                   " MiB");
    }
    return detail::without_byte_order_mark(text, language);
  }

  template <class Parser>
  static grammar from_rules(std::string_view language, std::string_view text, const grammar_options& options,
                            std::string_view start, grammar_ending ending) {
    std::string lines;  // A quoted text may span lines, and must not depend on how the file ends them.
    for (const char byte : source(language, text)) {
      if (byte == '\n' && lines.ends_with('\r')) lines.pop_back();
      lines += byte;
    }
    detail::regex_pool pool;
    detail::rule_set rules = Parser(pool, lines).parse(options.start_symbol.empty() ? start : options.start_symbol);
    return {language, std::make_shared<detail::rule_network>(std::move(pool), std::move(rules)),
            options.ending.value_or(ending)};
  }

  std::shared_ptr<const detail::network> network_;
  grammar_ending ending_;
};

}  // namespace gradus
