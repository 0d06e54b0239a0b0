#pragma once

// Runs a rule at run time, on actual sizes, and throws where the compiler would have refused.

#include <initializer_list>
#include <string_view>

#include <gradus/types/deduction.hpp>

namespace gradus::detail {

/// An operand of a rule at run time: a shape, or else the choice of an axis.
struct rule_operand {
  const dimensions* shape = nullptr;
  axis_choice axis{};

  rule_operand(const dimensions& actual) noexcept : shape(&actual) {}
  rule_operand(axis_choice actual) noexcept : axis(actual) {}
};

[[noreturn, gnu::cold]] void fail_on_rule(std::string_view operation, const verdict& result,
                                          std::initializer_list<rule_operand> operands);

/// Kept out of line: there is one copy for each rule, however many shapes use it.
template <class Rule, class... Operands>
[[gnu::noinline]] verdict enforce(std::string_view operation, const Operands&... operands) {
  const verdict result = Rule::apply(operands...);
  if (result.broken != violation::none) fail_on_rule(operation, result, {operands...});
  return result;
}

/// Actual sizes under the names that a type gives them.
dimensions with_sizes(const dimensions& declared, const extents& sizes);

template <class Shape>
inline constexpr dimensions declared_shape = operand<Shape>::template value<names_of<Shape>>;

/// Checks sizes against a declared shape, which also fills in those that are given as `dynamic`.
extents checked_sizes(std::string_view operation, const dimensions& declared, const extents& sizes);

void require_same(std::string_view operation, dtype a, dtype b);

void require_same(std::string_view operation, device_id a, device_id b);

/// An axis as an operation receives it: in its template arguments, as a run-time position, or not at all.
template <class Axis>
struct chosen_axis {
  using operand_type = Axis;
  int position = 0;

  [[nodiscard]] axis_choice actual(axis_choice declared) const {
    return declared.how == axis_choice::not_yet_known ? axis_choice{axis_choice::by_position, position} : declared;
  }
};

template <class Axis, class... Position>
auto choose_axis(Position... position) {
  constexpr bool once = sizeof...(Position) <= (std::same_as<Axis, no_axis> ? 1 : 0);
  static_assert(sizeof(unless<once, axis_needed<Axis, Position...>>));
  if constexpr (sizeof...(Position) == 1 && once) {
    return chosen_axis<runtime_axis>{static_cast<int>(position)...};
  } else {
    return chosen_axis<Axis>{};
  }
}

template <class Axis, class... Position>
using axis_operand = std::conditional_t<sizeof...(Position) == 1 && std::same_as<Axis, no_axis>, runtime_axis, Axis>;

/// Of an operation along one axis of a tensor.
template <class Rule, class Accepted, class X, class Axis, class... Position>
using axis_mistake = first_mistake<kind_mistake<typename X::value_type, Accepted>,
                                   shape_mistake<Rule, typename X::shape_type, axis_operand<Axis, Position...>>>;

/// A shape with its actual sizes.
template <class Shape>
struct sized {
  using operand_type = Shape;
  using type = Shape;
  extents sizes;
  int axis = -1;
  per_axis<int> axes{};

  [[nodiscard]] dimensions actual(const dimensions& declared) const { return with_sizes(declared, sizes); }
};

/// Applies a rule twice, to the operands' types and to their values, and gives the shape of the result.
template <class Rule, class... Operands>
auto infer(std::string_view operation, const Operands&... operands) {
  static_assert(sizeof(shape_mistake<Rule, typename Operands::operand_type...>));
  using result_shape = typename deduction<Rule, typename Operands::operand_type...>::type;
  using names = names_of<typename Operands::operand_type...>;
  const verdict result =
      enforce<Rule>(operation, operands.actual(operand<typename Operands::operand_type>::template value<names>)...);
  return sized<result_shape>{result.shape.sizes(), result.axis, result.axes};
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/types/enforcement.ipp>
#endif
