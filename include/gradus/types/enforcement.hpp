#pragma once

// Runs a rule at run time, on actual sizes, and throws where the compiler would have refused.

#include <string>
#include <string_view>

#include <gradus/types/deduction.hpp>

namespace gradus::detail {

inline std::string to_string(const dimensions& shape) { return to_string(shape.sizes()); }

inline std::string to_string(axis_choice choice) {
  return choice.how == axis_choice::by_position ? concat("axis ", choice.value) : "the named axis";
}

[[gnu::cold]] inline std::string explain(const verdict& result) {
  switch (result.broken) {
    case violation::sizes: return concat("sizes ", result.first.size, " and ", result.second.size, " must agree");
    case violation::rank: return "wrong number of dimensions";
    case violation::not_one: return concat("the axis has size ", result.first.size, ", not 1");
    case violation::element_count: return "the element counts differ";
    default: return "no such axis";
  }
}

/// Kept out of line: there is one copy for each rule, however many shapes use it.
template <class Rule, class First, class... Rest>
[[gnu::noinline]] verdict enforce(std::string_view operation, const First& first, const Rest&... rest) {
  const verdict result = Rule::apply(first, rest...);
  if (result.broken != violation::none) {
    fail(failure_code::shape_mismatch, operation, ": ", explain(result), ", given ", first, concat(" and ", rest)...);
  }
  return result;
}

/// Actual sizes under the names that a type gives them.
[[gnu::noinline]] inline dimensions with_sizes(const dimensions& declared, const extents& sizes) {
  dimensions result = declared.or_rank(sizes.rank());
  for (int axis = 0; axis < sizes.rank(); ++axis) result[axis].size = sizes[axis];
  return result;
}

template <class Shape>
inline constexpr dimensions declared_shape = operand<Shape>::template value<names_of<Shape>>;

/// Checks sizes against a declared shape, which also fills in those that are given as `dynamic`.
[[gnu::noinline]] inline extents checked_sizes(std::string_view operation, const dimensions& declared,
                                               const extents& sizes) {
  const verdict result = rules::same::apply(declared, with_sizes(dimensions::unranked(), sizes));
  if (result.broken != violation::none) {
    fail(failure_code::shape_mismatch, operation, ": expected shape ", declared, ", but it is ", sizes);
  }
  for (const index_t size : sizes) {
    if (size < dynamic) fail(failure_code::invalid_argument, operation, ": a size is negative in ", sizes);
  }
  return result.shape.sizes();
}

[[gnu::noinline]] inline void require_same(std::string_view operation, dtype a, dtype b) {
  if (a != b) fail(failure_code::dtype_mismatch, operation, ": dtypes ", a, " and ", b, " must agree");
}

[[gnu::noinline]] inline void require_same(std::string_view operation, device_id a, device_id b) {
  if (a != b) fail(failure_code::device_mismatch, operation, ": devices ", a, " and ", b, " must agree");
}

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
  int other_axis = -1;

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
  return sized<result_shape>{result.shape.sizes(), result.axis, result.other_axis};
}

}  // namespace gradus::detail
