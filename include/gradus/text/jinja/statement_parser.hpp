#pragma once

// Tags, and the blocks between them.

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/expression_parser.hpp>
#include <gradus/text/jinja/lexer.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/syntax.hpp>
#include <gradus/text/jinja/token_stream.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

class statement_parser {
 public:
  explicit statement_parser(token_stream& tokens) : tokens_(tokens), expressions_(tokens) {}

  block parse_template() { return parse_block({}, place::top); }

 private:
  /// Where a block stands decides which tags it may hold. An `if` does not change the place.
  enum class place { top, loop, inner };

  /// Reads to the end, or to a tag that starts with one of `enders`, and leaves that word as the next token.
  block parse_block(std::initializer_list<std::string_view> enders, place where) {
    const depth_guard guard = expressions_.nest();
    block result;
    while (tokens_.peek().kind != token_kind::end) {
      if (tokens_.peek().kind == token_kind::text) {
        const token text = tokens_.take();
        result.push_back({.source = {.line = text.line, .constant = std::string(text.spelling)}});
      } else if (tokens_.accept("{{")) {
        result.push_back({.source = expressions_.parse_sequence()});
        tokens_.expect("}}");
      } else {
        tokens_.expect("{%");
        if (std::ranges::any_of(enders, [&](std::string_view word) { return tokens_.at(word); })) return result;
        parse_tag(result.emplace_back(), where);
        tokens_.expect("%}");
      }
    }
    return result;
  }

  /// Closes the tag that opens a block, and reads the block.
  block parse_body(std::initializer_list<std::string_view> enders, place where) {
    tokens_.accept(":");
    const int line = tokens_.line();
    tokens_.expect("%}");
    block body = parse_block(enders, where);
    if (tokens_.peek().kind == token_kind::end) {
      tokens_.fail_expecting(concat('\'', *enders.begin(), "' for the block that starts on line ", line));
    }
    return body;
  }

  block parse_body_through(std::string_view ender, place where) {
    block body = parse_body({ender}, where);
    tokens_.take();
    return body;
  }

  void parse_tag(statement& result, place where) {
    const std::string tag = string_in(tokens_.expect_name());
    if (tag == "if") return parse_if(result, where);
    if (tag == "for") return parse_for(result, where);
    if (tag == "set") return parse_set(result);
    if (tag == "macro") return parse_macro(result, where);
    if (tag == "with") return parse_with(result, where);
    if (tag == "filter") return parse_capture(result, "endfilter");
    if (tag == "generation") {  // It marks the assistant's words for training, and prints them as they are.
      result.kind = action::scope;
      result.body = parse_body_through("endgeneration", place::inner);
    } else if (tag == "break" || tag == "continue") {
      if (where != place::loop) fail(failure_code::bad_format, '\'', tag, "' is not directly inside a loop");
      result.kind = tag == "break" ? action::leave_loop : action::next_pass;
    } else if (tag.starts_with("end") || tag == "else" || tag == "elif") {
      fail(failure_code::bad_format, '\'', tag, "' does not belong to the block that is open here");
    } else if (is_among(tag, " autoescape block call do extends from import include print ")) {
      refuse("the tag '", tag, '\'');
    } else {
      fail(failure_code::bad_format, "there is no tag '", tag, '\'');
    }
  }

  void parse_if(statement& result, place where) {
    result.kind = action::branch;
    do {
      statement& branch = result.branches.emplace_back();
      branch.source = expressions_.parse_sequence(/*with_conditional=*/false);
      branch.body = parse_body({"endif", "elif", "else"}, where);
    } while (tokens_.accept("elif"));
    if (tokens_.accept("else")) {
      statement& branch = result.branches.emplace_back();
      branch.source.constant = true;
      branch.body = parse_body({"endif"}, where);
    }
    tokens_.take();
  }

  void parse_for(statement& result, place where) {
    result.kind = action::loop;
    result.target = parse_targets();
    tokens_.expect("in");
    result.source = expressions_.parse_sequence(/*with_conditional=*/false);
    if (tokens_.accept("if")) result.condition = expressions_.parse();
    if (tokens_.at("recursive")) refuse("a recursive loop");
    result.body = parse_body({"endfor", "else"}, place::loop);
    if (tokens_.accept("else")) result.branches = parse_body({"endfor"}, where == place::top ? place::inner : where);
    tokens_.take();
  }

  void parse_set(statement& result) {
    result.kind = action::assign;
    result.target = parse_targets();
    if (result.target.kind == form::variable && tokens_.accept(".")) {
      result.target = expressions_.wrap(form::attribute, std::move(result.target), tokens_.expect_name());
    }
    if (tokens_.accept("=")) {
      result.source = expressions_.parse_sequence();
    } else {
      parse_capture(result, "endset");
    }
  }

  void parse_macro(statement& result, place where) {
    // So every macro sees the same outer variables, and none outlives a scope that it refers to.
    if (where != place::top) refuse("a macro inside a loop or another block");
    result.kind = action::macro;
    result.target = expressions_.leaf(form::call, tokens_.expect_name());
    tokens_.expect("(");
    expressions_.parse_arguments(result.target);
    for (const expression& parameter : result.target.operands) {
      if (parameter.kind != form::variable && parameter.kind != form::keyword) {
        fail(failure_code::bad_format, "a parameter of the macro '", result.target.name(), "' is not a name");
      }
    }
    result.body = parse_body_through("endmacro", place::inner);
    for_each_expression(result.body, [&](const expression& node) {
      result.takes_varargs |= node.kind == form::variable && node.name() == "varargs";
      result.takes_kwargs |= node.kind == form::variable && node.name() == "kwargs";
    });
  }

  /// It is one assignment of tuples, since no value may see the other names.
  void parse_with(statement& result, place where) {
    statement start{
        .kind = action::assign, .target = expressions_.leaf(form::tuple), .source = expressions_.leaf(form::tuple)};
    while (!tokens_.at("%}")) {
      if (!start.target.operands.empty()) tokens_.expect(",");
      start.target.add(parse_targets());
      tokens_.expect("=");
      start.source.add(expressions_.parse());
    }
    result.kind = action::scope;
    result.body = parse_body_through("endwith", where == place::top ? place::inner : where);
    result.body.insert(result.body.begin(), std::move(start));
  }

  /// The filters and the block of `{% filter f | g %}` or `{% set x | f | g %}`.
  void parse_capture(statement& result, std::string_view ender) {
    result.captures = true;
    result.source = expressions_.leaf(form::captured);
    for (bool is_first = ender == "endfilter"; is_first || tokens_.accept("|"); is_first = false) {
      result.source = expressions_.parse_application(form::filter, std::move(result.source));
    }
    result.body = parse_body_through(ender, place::inner);
  }

  /// What is assigned to: `a`, `a, b` or `a, (b, c)`.
  expression parse_targets() {
    const depth_guard guard = expressions_.nest();
    expression tuple = expressions_.leaf(form::tuple);
    do {
      if (tokens_.accept("(")) {
        tuple.add(parse_targets());
        tokens_.expect(")");
      } else {
        if (tokens_.at("loop")) refuse("assigning to 'loop'");
        tuple.add(expressions_.leaf(form::variable, tokens_.expect_name()));
      }
    } while (tokens_.accept(","));
    return tuple.operands.size() == 1 ? std::move(tuple.operands.front()) : std::move(tuple);
  }

  token_stream& tokens_;
  expression_parser expressions_;
};

}  // namespace gradus::detail::jinja
