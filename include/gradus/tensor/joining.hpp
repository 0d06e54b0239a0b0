#pragma once

#include <concepts>
#include <utility>

#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {

/// `a` followed by `b` along an axis. Known sizes add up.
template <class Axis = detail::no_axis, any_tensor A, any_tensor B>
auto cat(const A& a, const B& b, std::integral auto... position) {
  using namespace detail;
  static_assert(sizeof(pair_mistake<rules::concatenate, A, B, axis_operand<Axis, decltype(position)...>>));
  using T = common_dtype<typename A::value_type, typename B::value_type>;
  using Device = common_device<typename A::device_type, typename B::device_type>;
  const auto inferred = infer<rules::concatenate>("cat", shape_of(a), shape_of(b), choose_axis<Axis>(position...));
  require_same("cat", a.dtype(), b.dtype());
  require_same("cat", a.device(), b.device());

  const int along = inferred.axis;
  array result = allocate(a.dtype(), a.device(), inferred.sizes);
  copy_into<T, Device>(narrowed(result, along, 0, a.sizes()[along]), array_of(a));
  copy_into<T, Device>(narrowed(result, along, a.sizes()[along], b.sizes()[along]), array_of(b));
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(std::move(result));
}

/// How many elements `pad` adds.
struct padding {
  index_t before = 0;  ///< At the start of the axis.
  index_t after = 0;   ///< At its end.
};

/// `x` with `value` added at both ends of an axis.
/// \throws invalid_argument if an amount is negative, or the size overflows.
template <class Axis = detail::no_axis, class Shape, class T, class Device, detail::scalar Scalar>
auto pad(const tensor<Shape, T, Device>& x, padding amount, Scalar value, std::integral auto... position) {
  using namespace detail;
  static_assert(sizeof(scalar_mistake<Scalar, T>));
  auto inferred = infer<rules::resize_axis>("pad", shape_of(x), choose_axis<Axis>(position...));
  const index_t size = x.sizes()[inferred.axis];
  index_t& padded = inferred.sizes[inferred.axis];
  if (amount.before < 0 || amount.after < 0 || __builtin_add_overflow(amount.before, amount.after, &padded) ||
      __builtin_add_overflow(padded, size, &padded)) {
    fail(failure_code::invalid_argument, "pad: cannot add ", amount.before, " and ", amount.after, " elements");
  }
  array result = allocate(x.dtype(), x.device(), inferred.sizes);
  fill_with<T, Device>("pad", narrowed(result, inferred.axis, 0, amount.before), value);
  fill_with<T, Device>("pad", narrowed(result, inferred.axis, amount.before + size, amount.after), value);
  copy_into<T, Device>(narrowed(result, inferred.axis, amount.before, size), array_of(x));
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(std::move(result));
}

}  // namespace gradus
