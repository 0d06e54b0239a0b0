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
///
/// A syntax error is a `bad_format` failure with its line and column. What cannot be enforced is `unsupported`, and a
/// grammar that no text fits is an `invalid_argument`.
class grammar {
 public:
  static grammar kbnf(std::string_view text, const grammar_options& options = {});
  static grammar gbnf(std::string_view text, const grammar_options& options = {});

  /// The whole text must match. The dialect is that of Rust's `regex`, with look-ahead.
  static grammar regex(std::string_view text, const grammar_options& options = {});

  /// The JSON texts that are valid against a schema, which is given as JSON text. It may be wrapped as in a request
  /// to a server: `{"name": ..., "strict": ..., "schema": {...}}`. For generation, set `strict_schema`.
  static grammar json_schema(std::string_view text, const grammar_options& options = {});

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
