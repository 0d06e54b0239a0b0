#pragma once

// Changes of shape that say which axes they mean, so that no element can land on a wrong one.

#include <algorithm>
#include <utility>

#include <gradus/tensor/concepts.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/types/name_rules.hpp>

namespace gradus {
namespace detail {

/// `source` with the sizes `split`, in which some axes stand in place of `axis`.
inline array with_axis_split(array source, int axis, const extents& split) {
  if (std::count(split.begin(), split.end(), dynamic) > 0) {
    fail(failure_code::shape_mismatch, "split_axis: the sizes of ", split, " cannot be inferred from ", source.sizes);
  }
  require_valid_sizes(split);
  const int last = axis + split.rank() - source.rank();
  for (int part = last; part > axis; --part) source.strides.insert(axis, source.strides[axis] * split[part]);
  source.sizes = split;
  return source;
}

/// The order in which `chosen` stand side by side from `place` on, among the other axes.
inline per_axis<int> order_with(int rank, const per_axis<int>& chosen, int place) {
  per_axis<int> order;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(chosen.begin(), chosen.end(), axis) == 0) order.push_back(axis);
  }
  for (const int axis : chosen) order.insert(place++, axis);
  return order;
}

/// `source` repeated to the given sizes, with its axes at `places`.
inline array spread_over(array source, const per_axis<int>& places, const extents& sizes) {
  extents strides = sizes;
  std::fill(strides.begin(), strides.end(), 0);
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source.sizes[axis] != 1) strides[places[axis]] = source.strides[axis];
  }
  source.sizes = sizes;
  source.strides = strides;
  return source;
}

}  // namespace detail

/// One axis as several, of which the first is the outermost. One of `sizes` may be `dynamic`, and is then inferred.
/// \throws shape_mismatch if `sizes` do not multiply to the axis's size, or cannot be inferred.
template <class Axis, class... Dims, tensor_or_ref X>
  requires(sizeof...(Dims) > 0)
auto split_axis(const X& x, const extents& sizes) {
  using namespace detail;
  const auto result = infer<rules::split_axis>("split_axis", shape_of(x), chosen_axis<Axis>{},
                                               requested<shape<Dims...>>("split_axis", sizes));
  return view_as<X>(result, with_axis_split(array_of(x), result.axis, result.sizes));
}

/// The same where the types give all sizes but one: `split_axis<axis::embed, dim<axis::head, 12>,
/// dim<axis::head_dim>>`.
template <class Axis, class... Dims, tensor_or_ref X>
  requires(sizeof...(Dims) > 0)
auto split_axis(const X& x) {
  using namespace detail;
  static_assert(sizeof(first_mistake<shape_mistake<rules::split_axis, typename X::shape_type, Axis, shape<Dims...>>,
                                     unless<(0 + ... + (Dims::size == dynamic)) <= 1, sizes_needed<Dims...>>>));
  return split_axis<Axis, Dims...>(x, extents{Dims::size...});
}

/// Several axes as one, in which the first that is listed is the outermost. It stands where the last of them in `x`
/// stood. The elements are copied only if no strides can describe the result.
template <class Name, class... Axes, any_tensor X>
  requires(sizeof...(Axes) > 0)
auto merge_axes(const X& x) {
  using namespace detail;
  const auto result =
      infer<rules::merge_axes>("merge_axes", shape_of(x), sized<shape<dim<Name>>>{{1}}, chosen_axis<Axes>{}...);
  return view_as<X>(result, reshaped<typename X::value_type, typename X::device_type>(
                                permuted(array_of(x), order_with(x.rank(), result.axes, result.axis)), result.sizes));
}

/// All the axes in another order, without copying: `permute<axis::seq, axis::batch>(x)`.
template <class... Axes, tensor_or_ref X>
auto permute(const X& x) {
  using namespace detail;
  const auto result = infer<rules::permute>("permute", shape_of(x), chosen_axis<Axes>{}...);
  return view_as<X>(result, permuted(array_of(x), result.axes));
}

/// `x` in the shape of `like`, without copying: each axis goes where `like` has its name, and is repeated along the
/// others. An axis of size 1 stretches.
template <any_tensor X, tensor_or_ref Like>
auto broadcast_like(const X& x, const Like& like) {
  using namespace detail;
  const auto result = infer<rules::broadcast_like>("broadcast_like", shape_of(x), shape_of(like));
  return view_as<X>(result, spread_over(array_of(x), result.axes, result.sizes));
}

/// Whether `split_axis<Axis, Dims...>(x, sizes)` compiles.
template <class X, class Axis, class... Dims>
concept axis_splittable = detail::obeys<detail::rules::split_axis, X, Axis, shape<Dims...>>;

/// Whether `merge_axes<Name, Axes...>(x)` compiles.
template <class X, class... Axes>
concept axes_mergeable = detail::obeys<detail::rules::merge_axes, X, shape<dim<>>, Axes...>;

/// Whether `permute<Axes...>(x)` compiles.
template <class X, class... Axes>
concept axes_permutable = detail::obeys<detail::rules::permute, X, Axes...>;

/// Whether `broadcast_like(x, like)` compiles.
template <class X, class Like>
concept broadcastable_like =
    tensor_or_ref<Like> && detail::obeys<detail::rules::broadcast_like, X, typename Like::shape_type>;

}  // namespace gradus
