#pragma once

// A broken typing rule instantiates one of these types. Compilers print a type's arguments in full, so the type names
// the culprits, and its assertion holds the sentence. An operation works out its mistake, or `well_typed`, and writes
// `static_assert(sizeof(mistake))` in its own body: any helper in between would add a line to the diagnostic.

#include <type_traits>

namespace gradus {
namespace detail {

template <class...>
inline constexpr bool holds = false;

struct well_typed {};

/// Names `Mistake` if `Condition` is false, without instantiating it.
template <bool Condition, class Mistake>
using unless = std::conditional_t<Condition, well_typed, Mistake>;

template <class... Mistakes>
struct first_of {
  using type = well_typed;
};
template <class First, class... Rest>
struct first_of<First, Rest...> {
  using type = std::conditional_t<std::is_same_v<First, well_typed>, typename first_of<Rest...>::type, First>;
};

template <class... Mistakes>
using first_mistake = typename first_of<Mistakes...>::type;

template <class Mistake>
concept no_mistake = std::is_same_v<Mistake, well_typed>;

}  // namespace detail

template <class First, class Second>
struct sizes_differ {
  static_assert(detail::holds<First>, "gradus: two dimensions that must agree have different sizes");
};

template <class First, class Second>
struct names_differ {
  static_assert(detail::holds<First>, "gradus: two dimensions that must agree have different names");
};

template <class... Operands>
struct wrong_rank {
  static_assert(detail::holds<Operands...>, "gradus: a shape has the wrong number of dimensions for this operation");
};

template <class... Operands>
struct no_such_axis {
  static_assert(detail::holds<Operands...>, "gradus: the shape is not known to have this axis");
};

template <class... Operands>
struct ambiguous_axis {
  static_assert(detail::holds<Operands...>, "gradus: the name occurs twice in the shape; choose the axis with nth<N>");
};

template <class... Operands>
struct axis_needed {
  static_assert(detail::holds<Operands...>, "gradus: give one axis, as op<name>(x), op<nth<N>>(x) or op(x, position)");
};

template <class... Operands>
struct repeated_axis {
  static_assert(detail::holds<Operands...>, "gradus: an axis is listed twice");
};

template <class... Operands>
struct names_needed {
  static_assert(detail::holds<Operands...>, "gradus: each axis needs a name of its own here; give one with rename");
};

template <class... Dims>
struct sizes_needed {
  static_assert(detail::holds<Dims...>, "gradus: too many sizes are unknown; give them in the type or as an argument");
};

template <class Actual, class Needed>
struct axis_too_short {
  static_assert(detail::holds<Actual>, "gradus: the axis has fewer elements than the operation takes");
};

template <class Dim>
struct size_is_not_one {
  static_assert(detail::holds<Dim>, "gradus: only a dimension of size 1 can be squeezed");
};

template <class... Shapes>
struct element_counts_differ {
  static_assert(detail::holds<Shapes...>, "gradus: the two shapes cannot hold the same number of elements");
};

template <class First, class Second>
struct dtypes_differ {
  static_assert(detail::holds<First>, "gradus: two dtypes that must agree differ; convert one with cast<T>(x)");
};

template <class Actual, class Accepted>
struct wrong_dtype {
  static_assert(detail::holds<Actual>, "gradus: the operation does not accept this dtype; convert it with cast<T>(x)");
};

template <class Scalar, class Element>
struct scalar_does_not_fit {
  static_assert(detail::holds<Scalar>, "gradus: a floating-point scalar needs a floating-point tensor");
};

template <class First, class Second>
struct devices_differ {
  static_assert(detail::holds<First>, "gradus: two devices that must agree differ; move one with to<Device>(x)");
};

template <class Device>
struct not_on_the_host {
  static_assert(detail::holds<Device>, "gradus: the host cannot read this device's memory; use to<cpu>(x) first");
};

template <class... Unknown>
struct must_be_known {
  static_assert(detail::holds<Unknown...>, "gradus: this needs a known dtype or device; learn it with checked<T>(x)");
};

}  // namespace gradus
