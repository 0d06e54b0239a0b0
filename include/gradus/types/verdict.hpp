#pragma once

// Shapes as plain values: what the typing rules take and give, at compile time and at run time alike.

#include <gradus/types/extents.hpp>

namespace gradus::detail {

struct dimension {
  int name = 0;  ///< A position in the operation's list of names, where `unnamed` is first.
  index_t size = dynamic;
};

struct dimensions : per_axis<dimension> {
  bool ranked = true;  ///< False for `any_shape`.

  static constexpr dimensions unranked() {
    dimensions result;
    result.ranked = false;
    return result;
  }

  /// These dimensions, or `rank` unknown ones if even their number is unknown.
  [[nodiscard, gnu::noinline]] constexpr dimensions or_rank(int rank) const {
    if (ranked) return *this;
    dimensions result;
    while (result.rank() < rank) result.push_back({});
    return result;
  }

  [[nodiscard, gnu::noinline]] constexpr extents sizes() const {
    extents result;
    for (const dimension& each : *this) result.push_back(each.size);
    return result;
  }
};

struct axis_choice {
  enum { by_name, by_position, not_yet_known, none } how = none;
  int value = 0;
};

enum class violation {
  none,
  sizes,
  names,
  rank,
  no_such_axis,
  ambiguous_axis,
  repeated_axis,
  axis_needed,
  name_needed,
  not_one,
  too_short,
  element_count
};

/// The result of a rule. A rule that is broken records its first violation and goes on with a best guess, so that the
/// code after one mistake still has sensible types.
struct verdict {
  dimensions shape;
  int axis = -1;       ///< The position of the chosen axis, if it can be known.
  per_axis<int> axes;  ///< The same, where several are chosen.
  violation broken = violation::none;
  dimension first, second;

  constexpr void reject(violation kind, dimension one = {}, dimension other = {}) {
    if (broken != violation::none) return;
    broken = kind;
    first = one;
    second = other;
  }

  /// All that is known of two dimensions that must be the same.
  [[gnu::noinline]] constexpr dimension unify(dimension a, dimension b) {
    if (a.name != 0 && b.name != 0 && a.name != b.name) reject(violation::names, a, b);
    if (a.size != dynamic && b.size != dynamic && a.size != b.size) reject(violation::sizes, a, b);
    return {a.name != 0 ? a.name : b.name, a.size != dynamic ? a.size : b.size};
  }

  /// Like `unify`, but a size of 1 stretches, and an unknown size may turn out to be 1.
  constexpr dimension broadcast(dimension a, dimension b) {
    if (a.size == 1) {
      a.size = b.size;
    } else if (b.size == 1) {
      b.size = a.size;
    }
    return unify(a, b);
  }

  /// Sets `axis`, and says whether it is known.
  [[gnu::noinline]] constexpr bool locate(const dimensions& among, axis_choice choice) {
    axis = -1;
    if (choice.how == axis_choice::none) {
      reject(violation::axis_needed);
    } else if (choice.how == axis_choice::by_name) {
      for (int i = 0; i < among.rank(); ++i) {
        if (among[i].name != choice.value) continue;
        if (axis >= 0) reject(violation::ambiguous_axis);
        axis = i;
      }
      if (axis < 0) reject(violation::no_such_axis);
    } else if (choice.how == axis_choice::by_position && among.ranked) {
      const int position = choice.value < 0 ? choice.value + among.rank() : choice.value;
      if (position < 0 || position >= among.rank()) {
        reject(violation::no_such_axis);
      } else {
        axis = position;
      }
    }
    if (axis < 0 && broken != violation::none) axis = among.rank() - 1;
    return axis >= 0;
  }

  /// Adds one more to `axes`, and says whether it is known.
  constexpr bool locate_next(const dimensions& among, axis_choice choice) {
    if (!locate(among, choice)) return false;
    if (chose(axis)) {
      reject(violation::repeated_axis);
    } else {
      axes.push_back(axis);
    }
    return true;
  }

  [[nodiscard]] constexpr bool chose(int position) const {
    for (const int each : axes) {
      if (each == position) return true;
    }
    return false;
  }

  /// Gives two shapes that must have one rank that rank, and says whether it is known.
  constexpr bool align(dimensions& a, dimensions& b) {
    if (a.ranked && b.ranked && a.rank() != b.rank()) {
      reject(violation::rank);
      b = dimensions::unranked();
    }
    if (!a.ranked && !b.ranked) return false;
    a = a.or_rank(b.rank());
    b = b.or_rank(a.rank());
    return true;
  }

  constexpr verdict& give_up() {
    shape = dimensions::unranked();
    return *this;
  }
};

}  // namespace gradus::detail
