#pragma once

// Runs statements. One renderer serves one rendering.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/evaluator.hpp>
#include <gradus/text/jinja/functions.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/scope.hpp>
#include <gradus/text/jinja/syntax.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

class renderer {
 public:
  explicit renderer(scope variables) : top_(std::move(variables)) {
    for (const std::string_view name : global_functions::names) {
      if (top_.find(name) == nullptr) top_.set(name, callable{name});
    }
  }
  renderer(const renderer&) = delete;
  renderer& operator=(const renderer&) = delete;
  ~renderer() = default;

  [[nodiscard]] int line() const { return expressions_.line(); }

  std::string render(const block& body) { return text_of(body, top_); }

 private:
  enum class flow { onward, leave_loop, next_pass };

  std::string text_of(const block& body, scope& variables) {
    std::string out;
    run(body, variables, out);
    return out;
  }

  flow run(const block& body, scope& variables, std::string& out) {
    const depth_guard guard = expressions_.nest();
    for (const statement& next : body) {
      if (const flow outcome = run(next, variables, out); outcome != flow::onward) return outcome;
    }
    return flow::onward;
  }

  flow run(const statement& node, scope& variables, std::string& out) {
    spend_steps(1);
    switch (node.kind) {
      case action::print: print(out, source_of(node, variables)); break;
      case action::assign: assign(node.target, source_of(node, variables), variables); break;
      case action::macro: variables.set(node.target.name(), callable{node.target.name(), &node}); break;
      case action::branch: return run_branch(node, variables, out);
      case action::loop: return run_loop(node, variables, out);
      case action::scope: return run_apart(node.body, variables, out);
      case action::leave_loop: return flow::leave_loop;
      case action::next_pass: return flow::next_pass;
    }
    return flow::onward;
  }

  flow run_apart(const block& body, const scope& outer, std::string& out) {
    scope inner(&outer);
    return run(body, inner, out);
  }

  /// What a namespace holds under the attribute that is assigned to, or null.
  static value* replaced_by(const expression& target, const scope& variables) {
    const value* owner = target.kind == form::attribute ? variables.find(target.operands[0].name()) : nullptr;
    if (owner == nullptr || !owner->is<attributes*>()) return nullptr;
    attributes& space = **owner->as<attributes*>();
    const auto found = space.find(target.name());
    return found != space.end() ? &found->second : nullptr;
  }

  value source_of(const statement& node, const scope& variables) {
    if (!node.captures) {
      value* old = replaced_by(node.target, variables);
      return old != nullptr ? expressions_.evaluate_replacement(*old, node.source, variables)
                            : expressions_.evaluate(node.source, variables);
    }
    scope inner(&variables);
    inner.set(evaluator::captured_name, text_of(node.body, inner));
    return expressions_.evaluate(node.source, inner);
  }

  flow run_branch(const statement& node, scope& variables, std::string& out) {
    for (const statement& branch : node.branches) {
      if (is_true(expressions_.evaluate(branch.source, variables))) return run(branch.body, variables, out);
    }
    return flow::onward;
  }

  flow run_loop(const statement& node, const scope& variables, std::string& out) {
    const auto accepts = [&](const value& item) {
      if (!node.condition) return true;
      scope trial(&variables);
      assign(node.target, item, trial);
      return is_true(expressions_.evaluate(*node.condition, trial));
    };
    loop_state loop(items_of(expressions_.evaluate(node.source, variables)), accepts);

    bool finished_a_pass = false;
    for (flow outcome = flow::onward; outcome != flow::leave_loop && loop.advance();) {
      scope pass(&variables, &loop);
      assign(node.target, loop.item(), pass);
      outcome = run(node.body, pass, out);
      finished_a_pass |= outcome == flow::onward;
    }
    // Jinja runs `else` not only after no pass, but also if each one ended in `break` or `continue`.
    return finished_a_pass ? flow::onward : run_apart(node.branches, variables, out);
  }

  void assign(const expression& target, const value& content, scope& variables) {
    spend_steps(1);
    if (target.kind == form::variable) return variables.set(target.name(), content);
    if (target.kind == form::attribute) {
      const value owner = expressions_.evaluate(target.operands[0], variables);
      if (!owner.is<attributes*>()) fail_on_type("a namespace to set an attribute of", owner);
      (**owner.as<attributes*>())[target.name()] = content;
      return;
    }
    const values parts = items_of(content);
    if (parts.size() != target.operands.size()) {
      fail(failure_code::invalid_argument, "cannot unpack ", parts.size(), " values into ", target.operands.size());
    }
    for (std::size_t i = 0; i < parts.size(); ++i) assign(target.operands[i], parts[i], variables);
  }

  static bool has_parameter(const statement& macro, std::string_view name) {
    return std::ranges::find(macro.target.operands, name, &expression::name) != macro.target.operands.end();
  }

  value run_macro(const statement& macro, arguments& given) {
    scope inner(&top_);
    for (const expression& parameter : macro.target.operands) {
      spend_steps(1);
      std::optional<value> argument = given.take_if_given(parameter.name());
      if (!argument && parameter.kind == form::keyword) argument = expressions_.evaluate(parameter, inner);
      inner.set(parameter.name(), argument.value_or(parameter.constant.not_found()));
    }
    if (macro.takes_varargs && !has_parameter(macro, "varargs")) {
      inner.set("varargs", {given.take_positional(), flavor::tuple});
    }
    if (macro.takes_kwargs && !has_parameter(macro, "kwargs")) inner.set("kwargs", given.take_keyword_entries());
    return text_of(macro.body, inner);
  }

  scope top_;
  evaluator expressions_{[this](const statement& macro, arguments& given) { return run_macro(macro, given); }};
};

}  // namespace gradus::detail::jinja
