#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <gradus/types/enforcement.hpp>
#include <gradus/types/linkage.hpp>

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
    case violation::too_short:
      return concat("the axis has size ", result.first.size, ", but ", result.second.size, " is needed");
    case violation::repeated_axis: return "an axis is listed twice";
    case violation::element_count: return "the element counts differ";
    default: return "no such axis";
  }
}

GRADUS_DEFINITION void fail_on_rule(std::string_view operation, const verdict& result,
                                    std::initializer_list<rule_operand> operands) {
  std::string given;
  for (const rule_operand& each : operands) {
    given += given.empty() ? "" : " and ";
    given += each.shape != nullptr ? to_string(*each.shape) : to_string(each.axis);
  }
  fail(failure_code::shape_mismatch, operation, ": ", explain(result), ", given ", given);
}

GRADUS_DEFINITION dimensions with_sizes(const dimensions& declared, const extents& sizes) {
  dimensions result = declared.or_rank(sizes.rank());
  for (int axis = 0; axis < sizes.rank(); ++axis) result[axis].size = sizes[axis];
  return result;
}

GRADUS_DEFINITION extents checked_sizes(std::string_view operation, const dimensions& declared, const extents& sizes) {
  const verdict result = rules::same::apply(declared, with_sizes(dimensions::unranked(), sizes));
  if (result.broken != violation::none) {
    fail(failure_code::shape_mismatch, operation, ": expected shape ", declared, ", but it is ", sizes);
  }
  for (const index_t size : sizes) {
    if (size < dynamic) fail(failure_code::invalid_argument, operation, ": a size is negative in ", sizes);
  }
  return result.shape.sizes();
}

GRADUS_DEFINITION void require_same(std::string_view operation, dtype a, dtype b) {
  if (a != b) fail(failure_code::dtype_mismatch, operation, ": dtypes ", a, " and ", b, " must agree");
}

GRADUS_DEFINITION void require_same(std::string_view operation, device_id a, device_id b) {
  if (a != b) fail(failure_code::device_mismatch, operation, ": devices ", a, " and ", b, " must agree");
}

}  // namespace gradus::detail
