#pragma once

/// The typing rules as concepts. Each is false exactly where the operation would not compile, so generic code can ask
/// without failing. What depends on unknown sizes, dtypes or devices is still checked at run time.

#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

template <class Rule, class X, class... Operands>
concept obeys = tensor_or_ref<X> && deduction<Rule, typename X::shape_type, Operands...>::ok;

template <class Rule, class A, class B, class... Axis>
concept pair_obeys = tensor_or_ref<A> && tensor_or_ref<B> && no_mistake<pair_mistake<Rule, A, B, Axis...>>;

template <class Rule, class X, class Indices, class Axis>
concept indices_obey = tensor_or_ref<X> && tensor_or_ref<Indices> && no_mistake<index_mistake<Rule, X, Indices, Axis>>;

}  // namespace detail

/// Whether `checked<To>(from)` compiles.
template <class From, class To>
concept checkable_as = detail::pair_obeys<detail::rules::same, From, To>;

/// Whether the shapes, dtypes and devices of two tensors suit arithmetic, comparisons and `where`.
template <class A, class B>
concept broadcastable = detail::pair_obeys<detail::rules::broadcast, A, B>;

/// Whether `matmul(a, b)` compiles.
template <class A, class B>
concept multipliable = tensor_or_ref<A> && tensor_or_ref<B> && detail::no_mistake<detail::matmul_mistake<A, B>>;

/// Whether `cat<Axis>(a, b)` compiles.
template <class A, class B, class Axis>
concept concatenable = detail::pair_obeys<detail::rules::concatenate, A, B, Axis>;

/// Whether `X` suits the operations that take one axis: reductions, `softmax`, `slice` and the like.
template <class X, class Axis>
concept has_axis = detail::obeys<detail::rules::keep_axis, X, Axis>;

/// Whether `squeeze<Axis>(x)` compiles.
template <class X, class Axis>
concept squeezable = detail::obeys<detail::rules::squeeze, X, Axis>;

/// Whether `reshape<Shape>(x)` compiles.
template <class X, class Shape>
concept reshapable = detail::obeys<detail::rules::reshape, X, Shape>;

/// Whether `expand<Shape>(x)` compiles.
template <class X, class Shape>
concept expandable = detail::obeys<detail::rules::expand, X, Shape>;

/// Whether `gather<Axis>(x, indices)` and `scatter<Axis>(x, indices, values)` compile.
template <class X, class Indices, class Axis>
concept gatherable = detail::indices_obey<detail::rules::gather, X, Indices, Axis>;

/// Whether `index_select<Axis>(x, indices)` compiles.
template <class X, class Indices, class Axis>
concept index_selectable = detail::indices_obey<detail::rules::index_select, X, Indices, Axis>;

}  // namespace gradus
