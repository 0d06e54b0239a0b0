#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/grammar/options.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {
namespace detail {
struct access;
class network;
}  // namespace detail

/// A set of texts, compiled. It knows no vocabulary, and is immutable, cheap to copy and shareable between threads.
class grammar {
 public:
  /// From rules in KBNF, an EBNF with regular expressions as terminals.
  /// \throws bad_format if the text has a syntax error. The message gives its line and column.
  /// \throws unsupported if it asks for what cannot be enforced.
  /// \throws invalid_argument if no text fits, or only the empty one with an eager ending.
  /// \throws limit_exceeded if it is too large.
  static grammar kbnf(std::string_view text, const grammar_options& options = {});

  /// From rules in GBNF, llama.cpp's notation. It fails as `kbnf` does.
  static grammar gbnf(std::string_view text, const grammar_options& options = {});

  /// From a regular expression, which the whole text must match. The dialect is that of Rust's `regex`, with
  /// look-ahead. It fails as `kbnf` does.
  static grammar regex(std::string_view text, const grammar_options& options = {});

  /// The JSON texts that are valid against a schema, which is given as JSON text. It may be wrapped as in a request to
  /// a server: `{"name": ..., "strict": ..., "schema": {...}}`. For generation, set `strict_schema`. It fails as `kbnf`
  /// does.
  static grammar json_schema(std::string_view text, const grammar_options& options = {});

  /// When its texts end.
  [[nodiscard]] grammar_ending ending() const noexcept { return ending_; }

  /// What is legal in its text but probably a mistake, as sentences to show a user.
  [[nodiscard]] std::vector<std::string> warnings() const { return warnings_; }

 private:
  friend detail::access;
  friend class grammar_matcher;

  grammar(std::string_view language, std::unique_ptr<detail::network> compiled, grammar_ending ending);

  std::shared_ptr<const detail::network> network_;
  grammar_ending ending_;
  std::vector<std::string> warnings_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/grammar/grammar.ipp>
#endif
