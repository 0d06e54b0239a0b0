#pragma once

// The shape rules of the operations that find axes by their names, wherever those stand.

#include <gradus/types/rules.hpp>

namespace gradus::detail::rules {

/// Where a name first stands in a shape, or -1.
constexpr int position_of_name(const dimensions& shape, int name) {
  for (int i = 0; i < shape.rank(); ++i) {
    if (shape[i].name == name) return i;
  }
  return -1;
}

constexpr void require_distinct_names(verdict& result, const dimensions& shape) {
  if (!shape.ranked) result.reject(violation::name_needed);
  for (int i = 0; i < shape.rank(); ++i) {
    if (shape[i].name == 0 || position_of_name(shape, shape[i].name) != i) result.reject(violation::name_needed);
  }
}

/// The axis gives way to `parts`, of which one unknown size is inferred.
struct split_axis {
  static constexpr verdict apply(const dimensions& source, axis_choice choice, const dimensions& parts) {
    verdict result = keep_axis::apply(source, choice);
    if (result.axis < 0) return result.give_up();
    dimensions whole;
    whole.push_back(result.shape.erase(result.axis));
    const verdict divided = reshape::apply(whole, parts);
    if (divided.broken != violation::none) result.reject(divided.broken);
    for (int i = 0; i < parts.rank(); ++i) result.shape.insert(result.axis + i, divided.shape[i]);
    return result;
  }
};

/// The chosen axes give way to the one dimension of `named`, which stands where the last of them in the shape stood.
struct merge_axes {
  static constexpr verdict apply(const dimensions& source, const dimensions& named, auto... choices) {
    verdict result;
    if (!(result.locate_next(source, choices) && ...)) return result.give_up();
    dimension merged{named[0].name, 1};
    for (int i = 0; i < source.rank(); ++i) {
      if (result.chose(i)) {
        merged.size = merged.size == dynamic || source[i].size == dynamic ? dynamic : merged.size * source[i].size;
        result.axis = result.shape.rank();
      } else {
        result.shape.push_back(source[i]);
      }
    }
    result.shape.insert(result.axis, merged);
    return result;
  }
};

struct permute {
  static constexpr verdict apply(const dimensions& given, auto... choices) {
    verdict result;
    const dimensions source = given.or_rank(sizeof...(choices));
    if (!(result.locate_next(source, choices) && ...)) return result.give_up();
    if (source.rank() != sizeof...(choices)) result.reject(violation::rank);
    for (const int axis : result.axes) result.shape.push_back(source[axis]);
    for (int i = 0; i < source.rank(); ++i) {
      if (!result.chose(i)) result.shape.push_back(source[i]);
    }
    return result;
  }
};

/// The shape of `target`. `axes` says where each axis of `source` stands in it.
struct broadcast_like {
  static constexpr verdict apply(const dimensions& source, const dimensions& target) {
    verdict result;
    require_distinct_names(result, source);
    result.shape = target;
    for (const dimension& each : source) {
      if (!result.locate_next(target, {axis_choice::by_name, each.name})) break;
      if (each.size != 1) result.unify(each, target[result.axis]);
    }
    return result;
  }
};

/// Einsum. The result has the names in both that are not summed over, then the others of `a`, then those of `b`.
struct contract {
  static constexpr verdict apply(const dimensions& a, const dimensions& b, auto... summed) {
    verdict result;
    require_distinct_names(result, a);
    require_distinct_names(result, b);
    if (!a.ranked || !b.ranked) return result.give_up();
    (sum_over(result, a, b, summed), ...);

    const auto stays = [&]([[maybe_unused]] dimension each) { return ((each.name != summed.value) && ...); };
    for (const dimension& each : a) {
      const int in_b = position_of_name(b, each.name);
      if (in_b >= 0 && stays(each)) result.shape.push_back(result.broadcast(each, b[in_b]));
    }
    for (const dimension& each : a) {
      if (position_of_name(b, each.name) < 0 && stays(each)) result.shape.push_back(each);
    }
    for (const dimension& each : b) {
      if (position_of_name(a, each.name) < 0 && stays(each)) result.shape.push_back(each);
    }
    return result;
  }

 private:
  static constexpr void sum_over(verdict& result, const dimensions& a, const dimensions& b, axis_choice name) {
    if (name.how != axis_choice::by_name) result.reject(violation::name_needed);
    if (!result.locate_next(a, name)) return;
    const dimension in_a = a[result.axis];
    if (result.locate(b, name)) result.unify(in_a, b[result.axis]);
  }
};

}  // namespace gradus::detail::rules
