#pragma once

#include <algorithm>
#include <utility>

#include <gradus/tensor/matmul.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/types/name_rules.hpp>

namespace gradus {
namespace detail {

/// The axes of one operand of a contraction, in the order of a stack of matrices.
struct matrix_axes {
  per_axis<int> batch, rows, columns;
};

/// The operands of a contraction as those of a matmul. Both take the axes that they share in the order of `a`.
constexpr std::pair<matrix_axes, matrix_axes> as_matmul(const dimensions& a, const dimensions& b,
                                                        const dimensions& summed) {
  matrix_axes left;
  matrix_axes right;
  for (int i = 0; i < a.rank(); ++i) {
    const int in_b = rules::position_of_name(b, a[i].name);
    const bool inner = rules::position_of_name(summed, a[i].name) >= 0;
    (in_b < 0 ? left.rows : inner ? left.columns : left.batch).push_back(i);
    if (in_b >= 0) (inner ? right.rows : right.batch).push_back(in_b);
  }
  for (int i = 0; i < b.rank(); ++i) {
    if (rules::position_of_name(a, b[i].name) < 0) right.columns.push_back(i);
  }
  return {left, right};
}

template <class T, class Device>
array as_matrices(const array& source, const matrix_axes& axes) {
  per_axis<int> order = axes.batch;
  extents sizes = permuted(source, order).sizes;
  for (const per_axis<int>& group : {axes.rows, axes.columns}) {
    for (const int axis : group) order.push_back(axis);
    sizes.push_back(permuted(source, group).count());
  }
  return reshaped<T, Device>(permuted(source, order), sizes);
}

template <class T, class Device>
array contracted(const array& a, const array& b, const std::pair<matrix_axes, matrix_axes>& axes,
                 const extents& sizes) {
  const array left = as_matrices<T, Device>(a, axes.first);
  const array right = as_matrices<T, Device>(b, axes.second);
  extents product = left.sizes;
  std::copy_n(sizes.begin(), axes.first.batch.rank(), product.begin());
  product.back() = right.sizes.back();
  return reshaped<T, Device>(multiply_matrices<T, Device>(left, right, product), sizes);
}

template <class A, class B, class... Names>
using contract_mistake =
    first_mistake<pair_mistake<rules::contract, A, B, Names...>,
                  kind_mistake<common_dtype<typename A::value_type, typename B::value_type>, elements::numbers>>;

}  // namespace detail

/// Einsum by names, run as a matrix product: multiplies where names meet, and sums over `Names`. The result has the
/// other names that are in both, then the rest of `a`, then the rest of `b`. Every axis needs a name of its own.
template <class... Names, any_tensor A, any_tensor B>
auto contract(const A& a, const B& b) {
  using namespace detail;
  static_assert(sizeof(contract_mistake<A, B, Names...>));
  using T = common_dtype<typename A::value_type, typename B::value_type>;
  using Device = common_device<typename A::device_type, typename B::device_type>;
  const auto inferred = infer<rules::contract>("contract", shape_of(a), shape_of(b), chosen_axis<Names>{}...);
  require_same("contract", a.dtype(), b.dtype());
  require_same("contract", a.device(), b.device());

  using summed = shape<dim<Names>...>;
  using names = names_of<typename A::shape_type, typename B::shape_type, summed>;
  static constexpr auto axes =
      as_matmul(operand<typename A::shape_type>::template value<names>,
                operand<typename B::shape_type>::template value<names>, operand<summed>::template value<names>);
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(
      contracted<T, Device>(array_of(a), array_of(b), axes, inferred.sizes));
}

/// Whether `contract<Names...>(a, b)` compiles.
template <class A, class B, class... Names>
concept contractible = any_tensor<A> && any_tensor<B> && detail::no_mistake<detail::contract_mistake<A, B, Names...>>;

}  // namespace gradus
