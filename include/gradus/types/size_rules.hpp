#pragma once

// The shape rules of the operations that work out a size from their arguments: static slices and pads, joins and
// splits.

#include <algorithm>
#include <initializer_list>
#include <limits>

#include <gradus/types/rules.hpp>

namespace gradus::detail::rules {

/// The axis gives way to the one dimension of `taken`, which it must be able to fill.
struct take {
  static constexpr verdict apply(const dimensions& source, axis_choice choice, const dimensions& taken) {
    verdict result = resize_axis::apply(source, choice);
    if (result.axis < 0) return result;
    const dimension actual = source[result.axis];
    if (actual.size != dynamic && actual.size < taken[0].size) result.reject(violation::too_short, actual, taken[0]);
    result.shape[result.axis] = taken[0];
    return result;
  }
};

inline constexpr index_t to_the_end = std::numeric_limits<index_t>::max();

/// Python's slice, but its ends must lie within the axis. An unknown size leaves the result unknown only if one end
/// counts from the front and the other from the back.
template <index_t Begin, index_t End, index_t Step>
struct slice {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    verdict result = resize_axis::apply(source, choice);
    if (result.axis < 0) return result;
    constexpr bool end_from_back = End < 0 || End == to_the_end;
    constexpr index_t end = End == to_the_end ? 0 : End;
    constexpr index_t needed = std::max({Begin, -Begin, end, -end});

    const dimension actual = source[result.axis];
    if (actual.size == dynamic && (Begin < 0) != end_from_back) return result;
    if (actual.size != dynamic && actual.size < needed)
      result.reject(violation::too_short, actual, {actual.name, needed});
    const index_t length = (end_from_back ? actual.size + end : end) - (Begin < 0 ? actual.size + Begin : Begin);
    result.shape[result.axis].size = length > 0 ? 1 + (length - 1) / Step : 0;
    return result;
  }
};

/// The axis grows by the size of the one dimension of `added`.
struct lengthen {
  static constexpr verdict apply(const dimensions& source, axis_choice choice, const dimensions& added) {
    verdict result = resize_axis::apply(source, choice);
    if (result.axis >= 0) result.shape[result.axis] = concatenate::combine(result, source[result.axis], added[0]);
    return result;
  }
};

/// The axis has the size of the one dimension of `total`.
struct cover {
  static constexpr verdict apply(const dimensions& source, axis_choice choice, const dimensions& total) {
    verdict result = keep_axis::apply(source, choice);
    if (result.axis >= 0) result.unify(source[result.axis], total[0]);
    return result;
  }
};

/// The axis takes the size of the one dimension of `part`.
struct piece {
  static constexpr verdict apply(const dimensions& source, axis_choice choice, const dimensions& part) {
    verdict result = resize_axis::apply(source, choice);
    if (result.axis >= 0) result.shape[result.axis].size = part[0].size;
    return result;
  }
};

/// `Rule` from left to right over two or more shapes, each time with `last` as its further operands.
template <class Rule>
constexpr verdict folded(const dimensions& first, std::initializer_list<dimensions> rest, auto... last) {
  verdict result;
  result.shape = first;
  for (const dimensions& next : rest) {
    if (result.broken == violation::none) result = Rule::apply(result.shape, next, last...);
  }
  return result;
}

struct concatenate_all {
  static constexpr verdict apply(axis_choice choice, const dimensions& first, const auto&... rest) {
    return folded<concatenate>(first, {rest...}, choice);
  }
};

/// Shapes that are the same get the one dimension of `added`.
struct stack {
  static constexpr verdict apply(const dimensions& added, axis_choice choice, const dimensions& first,
                                 const auto&... rest) {
    const verdict common = folded<same>(first, {rest...});
    verdict result = insert_axis::apply(common.shape, added, choice);
    if (common.broken != violation::none) result.reject(common.broken, common.first, common.second);
    return result;
  }
};

}  // namespace gradus::detail::rules
