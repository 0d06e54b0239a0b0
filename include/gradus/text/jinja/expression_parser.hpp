#pragma once

// Expressions, by recursive descent, with precedence climbing for the operators.

#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/lexer.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/syntax.hpp>
#include <gradus/text/jinja/token_stream.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

class expression_parser {
 public:
  explicit expression_parser(token_stream& tokens) : tokens_(tokens) {}

  /// An expression, or a tuple of them without brackets. In `if` and `for` tags, `if` does not start a conditional.
  expression parse_sequence(bool with_conditional = true) {
    expression first = with_conditional ? parse() : parse_operators();
    if (!tokens_.at(",")) return first;
    expression tuple = wrap(form::tuple, std::move(first));
    while (tokens_.accept(",") && !tokens_.at(")") && !tokens_.at("}}") && !tokens_.at("%}")) {
      tuple.add(with_conditional ? parse() : parse_operators());
    }
    return tuple;
  }

  expression parse() {
    const depth_guard guard = nest();
    expression result = parse_operators();
    while (tokens_.accept("if")) {
      expression choice = wrap(form::conditional, parse_operators());
      choice.add(std::move(result));
      choice.add(tokens_.accept("else") ? parse() : leaf(form::literal));
      result = std::move(choice);
    }
    return result;
  }

  /// What follows `|` or `is`: a name, and perhaps arguments.
  expression parse_application(form kind, expression subject) {
    expression result = wrap(kind, std::move(subject), tokens_.expect_name());
    if (tokens_.accept("(")) {
      parse_arguments(result);
    } else if (kind == form::test && at_bare_argument()) {
      result.add(parse_postfix(parse_primary()));
    }
    return result;
  }

  /// After the opening bracket.
  void parse_arguments(expression& call) {
    for (bool is_first = true; tokens_.next_item(")", is_first); is_first = false) {
      if (tokens_.accept("*")) {
        call.add(wrap(form::positionals, parse()));
      } else if (tokens_.accept("**")) {
        call.add(wrap(form::keywords, parse()));
      } else if (tokens_.second_is("=")) {
        const value name = tokens_.expect_name();
        tokens_.take();
        call.add(wrap(form::keyword, parse(), name));
      } else {
        if (!is_first && call.operands.back().kind == form::keyword) tokens_.fail_expecting("a named argument");
        call.add(parse());
      }
    }
  }

  expression leaf(form kind, value constant = {}) const {
    return {.kind = kind, .line = tokens_.line(), .constant = std::move(constant)};
  }

  expression wrap(form kind, expression operand, value name = {}) const {
    expression result = leaf(kind, std::move(name));
    result.add(std::move(operand));
    return result;
  }

  [[nodiscard]] depth_guard nest() { return {depth_, max_syntax_depth, "blocks and brackets are"}; }

 private:
  const infix* accept_infix(int loosest) {
    for (const infix& candidate : infixes) {
      if (candidate.binding < loosest || !tokens_.accept(candidate.spelling)) continue;
      if (candidate.spelling == "not") tokens_.expect("in");
      return &candidate;
    }
    return nullptr;
  }

  expression parse_operators(int loosest = disjunction) {
    expression left = loosest <= negation && tokens_.accept("not") ? parse_negation() : parse_filters(parse_signed());
    for (bool is_in_chain = false; const infix* found = accept_infix(loosest);) {
      const bool compares = found->kind == form::comparisons;
      if (!(std::exchange(is_in_chain, compares) && compares)) left = wrap(found->kind, std::move(left));
      expression right = parse_operators(found->binding + 1);
      if (compares) right = wrap(form::binary, std::move(right));
      (compares ? right : left).apply = found->apply;
      left.add(std::move(right));
    }
    return left;
  }

  expression parse_negation() {
    const depth_guard guard = nest();
    return wrap(form::logical_not, parse_operators(negation));
  }

  expression parse_signed() {
    if (!tokens_.at("-") && !tokens_.at("+")) return parse_postfix(parse_primary());
    const depth_guard guard = nest();
    const form sign = tokens_.take().spelling == "-" ? form::negative : form::positive;
    return wrap(sign, parse_signed());
  }

  expression parse_filters(expression subject) {
    while (tokens_.at("|") || tokens_.at("is")) {
      const bool is_test = tokens_.take().spelling == "is";
      const bool is_negated = is_test && tokens_.accept("not");
      subject = parse_application(is_test ? form::test : form::filter, std::move(subject));
      if (is_negated) subject = wrap(form::logical_not, std::move(subject));
    }
    return subject;
  }

  /// As in `x is divisibleby 3`.
  bool at_bare_argument() {
    if (tokens_.peek().kind == token_kind::name) return !tokens_.at("else") && !tokens_.at("or") && !tokens_.at("and");
    return tokens_.peek().kind == token_kind::literal || tokens_.at("[") || tokens_.at("{");
  }

  expression parse_postfix(expression subject) {
    while (true) {
      if (tokens_.accept(".")) {
        subject = parse_attribute(std::move(subject));
      } else if (tokens_.accept("[")) {
        subject = parse_subscript(std::move(subject));
      } else if (tokens_.accept("(")) {
        subject = subject.kind == form::loop_field ? parse_cycle(std::move(subject)) : parse_call(std::move(subject));
      } else {
        return subject;
      }
    }
  }

  expression parse_call(expression subject) {
    if (subject.kind == form::attribute) {
      subject.kind = form::method;
    } else {
      subject = wrap(form::call, std::move(subject));
    }
    parse_arguments(subject);
    return subject;
  }

  /// `loop.cycle(a, b)` is `(a, b)[loop.index0 % 2]`.
  expression parse_cycle(expression field) {
    if (field.name() != "cycle") refuse("calling 'loop.", field.name(), '\'');
    expression choice = wrap(form::item, parse_collection(form::tuple, ")"));
    field.constant = std::string("index0");
    expression index = wrap(form::binary, std::move(field));
    index.apply = modulo;
    index.add(leaf(form::literal, from_size(choice.operands.front().operands.size())));
    choice.add(std::move(index));
    return choice;
  }

  expression parse_attribute(expression subject) {
    if (tokens_.peek().literal.is<integer>()) {
      expression item = wrap(form::item, std::move(subject));
      item.add(leaf(form::literal, tokens_.take().literal));
      return item;
    }
    const bool is_of_loop = subject.kind == form::variable && subject.name() == "loop";
    return wrap(is_of_loop ? form::loop_field : form::attribute, std::move(subject), tokens_.expect_name());
  }

  expression parse_subscript(expression subject) {
    const auto parse_part = [&] { return tokens_.at(":") || tokens_.at("]") ? leaf(form::literal, none{}) : parse(); };
    if (tokens_.at("]")) tokens_.fail_expecting("an index");
    expression result = wrap(form::item, std::move(subject));
    result.add(parse_part());
    if (tokens_.accept(":")) {
      result.kind = form::slice;
      result.add(parse_part());
      result.add(tokens_.accept(":") ? parse_part() : leaf(form::literal, none{}));
    }
    tokens_.expect("]");
    return result;
  }

  expression parse_primary() {
    if (tokens_.peek().kind == token_kind::literal) return parse_literal();
    if (tokens_.accept("true") || tokens_.accept("True")) return leaf(form::literal, true);
    if (tokens_.accept("false") || tokens_.accept("False")) return leaf(form::literal, false);
    if (tokens_.accept("none") || tokens_.accept("None")) return leaf(form::literal, none{});
    if (tokens_.peek().kind == token_kind::name) return leaf(form::variable, tokens_.expect_name());
    if (tokens_.accept("[")) return parse_collection(form::list, "]");
    if (tokens_.accept("{")) return parse_collection(form::mapping, "}");
    if (!tokens_.accept("(")) tokens_.fail_expecting("an expression");
    expression inner = tokens_.at(")") ? leaf(form::tuple) : parse_sequence();
    tokens_.expect(")");
    return inner;
  }

  /// Strings that stand side by side are one.
  expression parse_literal() {
    expression result = leaf(form::literal, tokens_.take().literal);
    while (result.constant.is<text>() && tokens_.peek().literal.is<text>()) {
      result.constant = combine(concatenate, std::move(result.constant), tokens_.take().literal);
    }
    return result;
  }

  expression parse_collection(form kind, std::string_view closer) {
    expression result = leaf(kind);
    while (tokens_.next_item(closer, result.operands.empty())) {
      result.add(parse());
      if (kind == form::mapping) {
        tokens_.expect(":");
        result.add(parse());
      }
    }
    return result;
  }

  token_stream& tokens_;
  int depth_ = 0;
};

}  // namespace gradus::detail::jinja
