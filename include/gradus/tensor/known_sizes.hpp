#pragma once

// The forms of `slice`, `pad` and `topk` whose arguments are known to the compiler, and so are the sizes that they
// give.

#include <utility>

#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/scans.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/types/size_rules.hpp>

namespace gradus {

/// A slice whose ends the compiler knows, and so its size: `slice<axis::seq, 0, 4>(x)`, or `slice<axis::seq, -4>(x)`
/// for the last four.
/// \throws shape_mismatch if an end is outside the axis.
template <class Axis, index_t Begin, index_t End = interval{}.end, index_t Step = 1, tensor_or_ref X>
  requires(Step > 0)
auto slice(const X& x) {
  using namespace detail;
  const auto result = infer<rules::slice<Begin, End, Step>>("slice", shape_of(x), chosen_axis<Axis>{});
  return view_as<X>(result, sliced(array_of(x), result.axis, {Begin, End, Step}));
}

/// Pads by amounts that the compiler knows, so that a known size stays known.
template <class Axis, index_t Before, index_t After, any_tensor X, detail::scalar Scalar>
  requires(Before >= 0 && After >= 0)
auto pad(const X& x, Scalar value) {
  using namespace detail;
  static_assert(sizeof(scalar_mistake<Scalar, typename X::value_type>));
  const auto result = infer<rules::lengthen>("pad", shape_of(x), chosen_axis<Axis>{},
                                             sized<shape<dim<unnamed, Before + After>>>{{Before + After}});
  return view_as<X>(result, array(array_of(pad(x, {Before, After}, value, result.axis))));
}

/// The `K` largest, largest first, along an axis with a new name: its positions are no longer those of `Axis`.
/// \throws shape_mismatch if the axis has fewer than `K` elements.
template <class Axis, index_t K, class Name = axis::top, class Shape, class T, class Device>
  requires(K >= 0)
auto topk(const tensor<Shape, T, Device>& x) {
  using namespace detail;
  const auto inferred = infer<rules::take>("topk", shape_of(x), chosen_axis<Axis>{}, sized<shape<dim<Name, K>>>{{K}});
  return rank_along<typename decltype(inferred)::type, T, Device>("topk", array_of(x), inferred.axis, K,
                                                                  order::descending);
}

}  // namespace gradus
