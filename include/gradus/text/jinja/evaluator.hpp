#pragma once

// Gives expressions their values.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/filters.hpp>
#include <gradus/text/jinja/functions.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/methods.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/predicates.hpp>
#include <gradus/text/jinja/scope.hpp>
#include <gradus/text/jinja/syntax.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

class evaluator {
 public:
  using macro_runner = std::function<value(const statement& macro, arguments& given)>;

  /// The variable that holds the text of a block for its filters. No template can spell it.
  static constexpr std::string_view captured_name = "captured text";

  explicit evaluator(macro_runner run_macro) : run_macro_(std::move(run_macro)) {}

  /// The line of the operation that ran last, which after an exception is the one that failed.
  [[nodiscard]] int line() const { return line_; }

  /// Blocks count towards the same depth as expressions, because a macro nests the one in the other.
  [[nodiscard]] depth_guard nest() { return {depth_, max_depth, "calls, blocks and operators are"}; }

  value evaluate(const expression& node, const scope& variables) {
    line_ = node.line;
    spend_steps(1);
    const depth_guard guard = nest();
    switch (node.kind) {
      case form::literal: return node.constant;
      case form::variable: return look_up(node, variables);
      case form::captured: return *variables.find(captured_name);
      case form::loop_field: return loop_field(node, variables);
      case form::comparisons: return compare_chain(node, variables);
      case form::logical_and:
      case form::logical_or:
      case form::conditional: return choose(node, variables);
      default: break;
    }
    values operands;
    operands.reserve(node.operands.size());
    for (const expression& operand : node.operands) operands.push_back(evaluate(operand, variables));
    line_ = node.line;
    const bool is_call =
        node.kind == form::call || node.kind == form::method || node.kind == form::filter || node.kind == form::test;
    return is_call ? call(node, operands) : apply(node, operands);
  }

  /// Evaluates what is to replace `old`, and lets go of that before any operator runs. In `ns.x = ns.x + more`, the sum
  /// can then grow in place.
  value evaluate_replacement(value& old, const expression& node, const scope& variables) {
    std::vector<const expression*> links;
    const expression* first = &node;
    for (; first->kind == form::binary; first = &first->operands.front()) links.push_back(first);
    std::ranges::reverse(links);
    spend_steps(links.size());

    value result = evaluate(*first, variables);
    values operands;
    operands.reserve(links.size());
    for (const expression* link : links) operands.push_back(evaluate(link->operands[1], variables));
    old = {};
    for (std::size_t i = 0; i < links.size(); ++i) {
      line_ = links[i]->line;
      result = combine(links[i]->apply, std::move(result), operands[i]);
    }
    return result;
  }

 private:
  static value look_up(const expression& node, const scope& variables) {
    if (node.name() == "loop" && variables.loop() != nullptr) refuse("using 'loop' other than as 'loop.name'");
    if (const value* found = variables.find(node.name())) return *found;
    if (is_among(node.name(), " caller self cycler joiner lipsum ")) refuse('\'', node.name(), '\'');
    return node.constant.not_found();
  }

  static value loop_field(const expression& node, const scope& variables) {
    if (loop_state* loop = variables.loop()) return loop->field(node.name());
    return attribute_of(look_up(node.operands[0], variables), node.constant);
  }

  /// The forms that leave an operand unevaluated.
  value choose(const expression& node, const scope& variables) {
    value first = evaluate(node.operands[0], variables);
    if (node.kind == form::conditional) return evaluate(node.operands[is_true(first) ? 1 : 2], variables);
    if (is_true(first) == (node.kind == form::logical_or)) return first;
    return evaluate(node.operands[1], variables);
  }

  /// `a < b < c` means `a < b and b < c`.
  value compare_chain(const expression& node, const scope& variables) {
    value left = evaluate(node.operands[0], variables);
    for (const expression& link : std::span(node.operands).subspan(1)) {
      value right = evaluate(link.operands[0], variables);
      if (!is_true(link.apply(left, right))) return false;
      left = std::move(right);
    }
    return true;
  }

  static value apply(const expression& node, values& operands) {
    switch (node.kind) {
      case form::list: return {std::move(operands), flavor::list};
      case form::tuple: return {std::move(operands), flavor::tuple};
      case form::mapping: return mapping_of(operands);
      case form::attribute: return attribute_of(operands[0], node.constant);
      case form::item: return item_of(operands[0], operands[1]);
      case form::slice: return slice_of(operands[0], operands[1], operands[2], operands[3]);
      case form::negative: return negate(operands[0]);
      case form::positive: return negate(negate(operands[0]));
      case form::logical_not: return !is_true(operands[0]);
      case form::binary: return combine(node.apply, std::move(operands[0]), operands[1]);
      default: return operands[0];  // Arguments whose kind the call reads from the tree.
    }
  }

  static entries mapping_of(const values& keys_and_items) {
    entries map;
    for (std::size_t i = 0; i < keys_and_items.size(); i += 2) set_entry(map, keys_and_items[i], keys_and_items[i + 1]);
    return map;
  }

  static arguments arguments_of(std::string_view callee, const expression& node, values& operands) {
    values positional;
    arguments::keywords named;
    for (std::size_t i = 1; i < operands.size(); ++i) {
      if (node.operands[i].kind == form::keyword) {
        named.emplace_back(node.operands[i].name(), std::move(operands[i]));
      } else if (node.operands[i].kind == form::keywords) {
        spend_steps(entries_in(operands[i]).size());
        for (const auto& [name, item] : entries_in(operands[i])) named.emplace_back(string_in(name), item);
      } else if (node.operands[i].kind == form::positionals) {
        for (value& item : items_of(operands[i])) positional.push_back(std::move(item));
      } else {
        positional.push_back(std::move(operands[i]));
      }
    }
    return {callee, std::move(positional), std::move(named)};
  }

  value call(const expression& node, values& operands) {
    const value& subject = operands[0];
    if (node.kind != form::call) {
      const builtin& found = node.kind == form::filter ? filter_named(node.name())
                             : node.kind == form::test ? predicate_named(node.name())
                                                       : method_named(subject, node.name());
      return found(subject, arguments_of(node.name(), node, operands));
    }

    const auto* callee = subject.as<callable>();
    if (callee == nullptr) fail_on_type("a function or a macro", subject);
    arguments given = arguments_of(callee->function, node, operands);
    value result = callee->macro ? run_macro_(*callee->macro, given) : functions_.call(callee->function, given);
    line_ = node.line;
    given.check_all_taken();
    return result;
  }

  macro_runner run_macro_;
  global_functions functions_;
  int line_ = 1;
  int depth_ = 0;
};

}  // namespace gradus::detail::jinja
