#pragma once

// The shape rules. Each is written once: the compiler runs it on what the types know, and the program runs it again on
// the actual sizes.

#include <gradus/types/verdict.hpp>

namespace gradus::detail::rules {

/// Two descriptions of one shape.
struct same {
  static constexpr verdict apply(dimensions a, dimensions b) {
    verdict result;
    if (!result.align(a, b)) return result.give_up();
    for (int i = 0; i < a.rank(); ++i) result.shape.push_back(result.unify(a[i], b[i]));
    return result;
  }
};

/// NumPy's broadcast, of any number of shapes.
struct broadcast {
  static constexpr verdict apply(const dimensions& first, const auto&... rest) {
    verdict result;
    result.shape = first;
    (add(result, rest), ...);
    return result;
  }

  static constexpr void add(verdict& result, const dimensions& other) {
    dimensions& shape = result.shape;
    if (!shape.ranked || !other.ranked) {
      result.give_up();
      return;
    }
    while (shape.rank() < other.rank()) shape.insert(0, {0, 1});
    const int skipped = shape.rank() - other.rank();
    for (int i = 0; i < other.rank(); ++i) shape[skipped + i] = result.broadcast(shape[skipped + i], other[i]);
  }
};

/// A broadcast in which only the source stretches.
struct expand {
  static constexpr verdict apply(const dimensions& source, const dimensions& target) {
    verdict result;
    result.shape = target;
    if (!source.ranked || !target.ranked) return result;
    const int added = target.rank() - source.rank();
    if (added < 0) result.reject(violation::rank);
    for (int i = 0; added >= 0 && i < source.rank(); ++i) {
      const bool stretches = source[i].size == 1;
      result.shape[added + i] = result.unify(target[added + i], {source[i].name, stretches ? dynamic : source[i].size});
    }
    return result;
  }
};

/// NumPy's matmul: leading axes broadcast, and a vector stands for a row on the left and a column on the right.
struct matmul {
  static constexpr verdict apply(dimensions a, dimensions b) {
    verdict result;
    if ((a.ranked && a.rank() == 0) || (b.ranked && b.rank() == 0)) result.reject(violation::rank);
    if (a.rank() == 0 || b.rank() == 0) return result.give_up();

    dimensions own;
    const dimension inner = a.erase(a.rank() - 1);
    if (a.rank() > 0) own.push_back(a.erase(a.rank() - 1));
    if (b.rank() > 1) own.push_back(b.erase(b.rank() - 1));
    result.unify(inner, b.erase(b.rank() - 1));
    result.shape = a;
    broadcast::add(result, b);
    for (const dimension& each : own) result.shape.push_back(each);
    return result;
  }
};

/// Two shapes that agree apart from one axis, where the result has the dimension that `Combine` gives.
template <class Combine>
struct agree_but_for_axis {
  static constexpr verdict apply(dimensions a, dimensions b, axis_choice choice) {
    verdict result;
    const bool ranked = result.align(a, b);
    dimensions names = a;
    for (int i = 0; i < a.rank(); ++i) names[i].name = a[i].name != 0 ? a[i].name : b[i].name;
    if (!result.locate(names, choice) || !ranked) return result.give_up();
    for (int i = 0; i < a.rank(); ++i) {
      result.shape.push_back(i == result.axis ? Combine::combine(result, a[i], b[i]) : result.unify(a[i], b[i]));
    }
    return result;
  }
};

struct concatenate : agree_but_for_axis<concatenate> {
  static constexpr dimension combine(verdict& result, dimension a, dimension b) {
    const bool known = a.size != dynamic && b.size != dynamic;
    return {result.unify({a.name}, {b.name}).name, known ? a.size + b.size : dynamic};
  }
};

/// Of a source and its indices.
struct gather : agree_but_for_axis<gather> {
  static constexpr dimension combine(verdict& /*result*/, dimension /*source*/, dimension indices) { return indices; }
};

/// The axis gives way to the shape of the indices. A plain list of indices leaves it its name.
struct index_select {
  static constexpr verdict apply(const dimensions& source, const dimensions& indices, axis_choice choice) {
    verdict result;
    if (!result.locate(source, choice) || !indices.ranked) return result.give_up();
    result.shape = source;
    const dimension replaced = result.shape.erase(result.axis);
    for (int i = 0; i < indices.rank(); ++i) result.shape.insert(result.axis + i, indices[i]);
    if (indices.rank() == 1 && indices[0].name == 0) result.shape[result.axis].name = replaced.name;
    return result;
  }
};

/// The axis must exist, and the shape stays.
struct keep_axis {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    verdict result;
    result.locate(source, choice);
    result.shape = source;
    return result;
  }
};

struct drop_axis {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    verdict result = keep_axis::apply(source, choice);
    if (result.axis < 0) return result.give_up();
    result.shape.erase(result.axis);
    return result;
  }
};

/// Drops the axis, or all of them if none is chosen.
struct reduce {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    return choice.how == axis_choice::none ? verdict{} : drop_axis::apply(source, choice);
  }
};

/// The same for any number of axes.
struct reduce_axes {
  static constexpr verdict apply(const dimensions& source, auto... choices) {
    verdict result;
    if (sizeof...(choices) == 0) return result;
    bool known = true;
    ((known = result.locate_next(source, choices) && known), ...);
    if (!known) return result.give_up();
    for (int i = 0; i < source.rank(); ++i) {
      if (!result.chose(i)) result.shape.push_back(source[i]);
    }
    return result;
  }
};

struct squeeze {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    verdict result = drop_axis::apply(source, choice);
    if (result.axis >= 0 && source[result.axis].size != 1 && source[result.axis].size != dynamic) {
      result.reject(violation::not_one, source[result.axis]);
    }
    return result;
  }
};

/// The axis gets a size that the operation works out at run time.
struct resize_axis {
  static constexpr verdict apply(const dimensions& source, axis_choice choice) {
    verdict result = keep_axis::apply(source, choice);
    for (int i = 0; i < source.rank(); ++i) {
      if (result.axis < 0 || result.axis == i) result.shape[i].size = dynamic;
    }
    return result;
  }
};

/// The one dimension of `added` goes to the chosen position of the result.
struct insert_axis {
  static constexpr verdict apply(const dimensions& source, const dimensions& added, axis_choice choice) {
    verdict result;
    dimensions places = source;
    if (source.ranked) places.push_back({});
    if (!result.locate(places, choice)) return result.give_up();
    result.shape = source;
    result.shape.insert(result.axis, added[0]);
    return result;
  }
};

/// The axis takes the name of the one dimension of `named`.
struct rename_axis {
  static constexpr verdict apply(const dimensions& source, const dimensions& named, axis_choice choice) {
    verdict result = keep_axis::apply(source, choice);
    if (result.axis >= 0) result.shape[result.axis].name = named[0].name;
    return result;
  }
};

struct swap_axes {
  static constexpr verdict apply(const dimensions& source, axis_choice one, axis_choice other) {
    verdict result = keep_axis::apply(source, other);
    const int second = result.axis;
    if (!result.locate(source, one) || second < 0) return result.give_up();
    result.axes = {result.axis, second};
    result.shape[result.axis] = source[second];
    result.shape[second] = source[result.axis];
    return result;
  }
};

/// One unknown size of the target is inferred.
struct reshape {
  static constexpr verdict apply(const dimensions& source, const dimensions& target) {
    verdict result;
    result.shape = target;
    const auto [available, missing] = count(source);
    const auto [wanted, open] = count(target);
    if (!source.ranked || !target.ranked || missing > 0) return result;
    if (open == 0 || wanted == 0 ? available != wanted : available % wanted != 0) {
      result.reject(violation::element_count);
    } else if (open == 1 && wanted != 0) {
      for (dimension& each : result.shape) each.size = each.size == dynamic ? available / wanted : each.size;
    }
    return result;
  }

 private:
  struct tally {
    index_t product = 1;
    int unknown = 0;
  };

  static constexpr tally count(const dimensions& shape) {
    tally result;
    for (const dimension& each : shape) {
      if (each.size == dynamic) {
        ++result.unknown;
      } else if (each.size != 0 && result.product > INT64_MAX / each.size) {
        return {-1, 0};
      } else {
        result.product *= each.size;
      }
    }
    return result;
  }
};

}  // namespace gradus::detail::rules
