#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace gradus {

/// When a text that follows a grammar ends.
enum class grammar_ending {
  eager,      ///< With the first token after which it is complete. It is never empty, and end tokens are not allowed.
  end_token,  ///< With an end token, which is allowed wherever the text is complete.
};

/// How a grammar is compiled.
struct grammar_options {
  /// When a text ends. By default `eager` for KBNF, and `end_token` for the other languages.
  std::optional<grammar_ending> ending = std::nullopt;

  /// The rule to start from. By default `start` in KBNF and `root` in GBNF.
  std::string start_symbol = {};

  /// For JSON Schema: the longest run of whitespace between two parts of the text. 0 gives compact JSON.
  std::size_t max_whitespace = 32;

  /// For JSON Schema: keys come in their declared order, and an object whose schema lists properties and is silent on
  /// others gets no others. The standard allows both, but a model that may invent keys often never stops.
  bool strict_schema = false;
};

}  // namespace gradus
