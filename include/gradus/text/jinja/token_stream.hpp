#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/lexer.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

/// Tokens with two of look-ahead. They are cut only on demand, so the line of an error is that of the last one seen.
class token_stream {
 public:
  explicit token_stream(std::string_view source) : lexer_(source) {}

  [[nodiscard]] int line() const { return current_ ? current_->line : lexer_.line(); }

  const token& peek() {
    if (!current_) current_ = lexer_.next();
    return *current_;
  }

  token take() {
    peek();
    return *std::exchange(current_, std::exchange(following_, std::nullopt));
  }

  /// Whether the next token is this word or symbol.
  bool at(std::string_view spelling) { return spells(peek(), spelling); }

  bool second_is(std::string_view spelling) {
    peek();
    if (!following_) following_ = lexer_.next();
    return spells(*following_, spelling);
  }

  bool accept(std::string_view spelling) {
    const bool is_there = at(spelling);
    if (is_there) take();
    return is_there;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) fail_expecting(concat('\'', spelling, '\''));
  }

  value expect_name() {
    if (peek().kind != token_kind::name) fail_expecting("a name");
    return std::string(take().spelling);
  }

  /// Steps to the next item of a list in brackets, or else past its end. A comma may follow the last item.
  bool next_item(std::string_view closer, bool is_first) {
    if (!is_first && !at(closer) && !accept(",")) fail_expecting(concat("',' or '", closer, '\''));
    return !accept(closer);
  }

  [[noreturn]] void fail_expecting(std::string_view expected) {
    if (peek().kind == token_kind::end)
      fail(failure_code::bad_format, "expected ", expected, ", but the template ends");
    fail(failure_code::bad_format, "expected ", expected, ", but found '", peek().spelling.substr(0, 40), '\'');
  }

 private:
  static bool spells(const token& candidate, std::string_view spelling) {
    return (candidate.kind == token_kind::name || candidate.kind == token_kind::symbol) &&
           candidate.spelling == spelling;
  }

  lexer lexer_;
  std::optional<token> current_;
  std::optional<token> following_;
};

}  // namespace gradus::detail::jinja
