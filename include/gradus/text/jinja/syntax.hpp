#pragma once

// The tree of a parsed template. It is immutable, so any number of threads may render it.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/operators.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

/// Beside each form are its operands, in order.
enum class form {
  literal,
  variable,
  loop_field,   ///< `loop.name`
  list,         ///< items
  tuple,        ///< items
  mapping,      ///< key, item, key, item ...
  attribute,    ///< subject
  item,         ///< subject, key
  slice,        ///< subject, start, stop, step
  call,         ///< function, arguments
  method,       ///< subject, arguments
  filter,       ///< subject, arguments
  test,         ///< subject, arguments
  keyword,      ///< the value of an argument that is given by name
  keywords,     ///< the mapping of `**mapping`
  positionals,  ///< the list of `*list`
  negative,     ///< operand
  positive,     ///< operand
  binary,       ///< left, right
  comparisons,  ///< the first operand, then for each further one a `binary` that holds only its right side
  logical_not,  ///< operand
  logical_and,  ///< left, right
  logical_or,   ///< left, right
  conditional,  ///< condition, result, other result
  captured,     ///< the text of the block that a filter applies to
};

struct expression {
  form kind = form::literal;
  int line = 0;
  int height = 1;
  value constant{};  ///< The literal, or else the name as a string.
  binary_operator apply = nullptr;
  std::vector<expression> operands{};

  [[nodiscard]] const std::string& name() const { return string_in(constant); }

  /// A chain such as `a + b + c` deepens the tree and not the parser's stack, so height has a limit of its own.
  void add(expression operand) {
    height = std::max(height, operand.height + 1);
    check_depth(height, max_depth, "operators are");
    operands.push_back(std::move(operand));
  }
};

/// How tightly operators bind, from loosest to tightest. Filters, tests and signs are tighter still.
enum precedence {
  disjunction,
  conjunction,
  negation,
  comparison,
  summation,
  concatenation,
  multiplication,
  exponentiation
};

struct infix {
  std::string_view spelling;
  precedence binding;
  form kind;
  binary_operator apply = nullptr;
};

inline constexpr auto infixes = std::to_array<infix>({
    {"or", disjunction, form::logical_or},
    {"and", conjunction, form::logical_and},
    {"==", comparison, form::comparisons, is_equal},
    {"!=", comparison, form::comparisons, is_unequal},
    {"<", comparison, form::comparisons, is_less},
    {"<=", comparison, form::comparisons, is_at_most},
    {">", comparison, form::comparisons, is_greater},
    {">=", comparison, form::comparisons, is_at_least},
    {"in", comparison, form::comparisons, is_in},
    {"not", comparison, form::comparisons, is_not_in},
    {"+", summation, form::binary, add},
    {"-", summation, form::binary, subtract},
    {"~", concatenation, form::binary, concatenate},
    {"*", multiplication, form::binary, multiply},
    {"/", multiplication, form::binary, divide},
    {"//", multiplication, form::binary, floor_divide},
    {"%", multiplication, form::binary, modulo},
    {"**", exponentiation, form::binary, power},
});

enum class action {
  print,       ///< `source`
  branch,      ///< `branches`, of which the first whose `source` is true runs its `body`
  loop,        ///< for `target` in `source` if `condition`: `body`, else `branches`
  assign,      ///< `target` = `source`
  macro,       ///< `target` is a call with variables and keywords as its parameters; `body`
  scope,       ///< `body`
  leave_loop,  ///< break
  next_pass,   ///< continue
};

struct statement {
  action kind = action::print;
  expression target{};
  expression source{};
  std::optional<expression> condition{};
  bool captures = false;       ///< Whether `body` is rendered first, for the `captured` in `source`.
  bool takes_varargs = false;  ///< A macro takes further arguments only if its body names them.
  bool takes_kwargs = false;
  std::vector<statement> body{};
  std::vector<statement> branches{};
};

using block = std::vector<statement>;

template <class Visitor>
void for_each_expression(const expression& node, const Visitor& visit) {
  visit(node);
  for (const expression& operand : node.operands) for_each_expression(operand, visit);
}

template <class Visitor>
void for_each_expression(const block& body, const Visitor& visit) {
  for (const statement& node : body) {
    for_each_expression(node.target, visit);
    for_each_expression(node.source, visit);
    if (node.condition) for_each_expression(*node.condition, visit);
    for_each_expression(node.body, visit);
    for_each_expression(node.branches, visit);
  }
}

}  // namespace gradus::detail::jinja
