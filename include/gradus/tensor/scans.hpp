#pragma once

// Operations that work along an axis and keep it.

#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>

#include <gradus/kernels/cpu/rows.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

/// Values in order, and where each came from along the axis.
template <class Shape, class T, class Device>
struct ranking {
  tensor<Shape, T, Device> values;              ///< In order.
  tensor<Shape, std::int32_t, Device> indices;  ///< The position that each had.
};

/// The direction of `sort`.
enum class order {
  ascending,  ///< Smallest first.
  descending  ///< Largest first.
};

namespace detail {

/// Runs a kernel that is built from the rows, their elements, the output, and `extra`.
template <template <class> class Kernel, class Accepted, class Shape, class T, class Device, class Axis>
tensor<Shape, T, Device> scan(std::string_view operation, const tensor<Shape, T, Device>& x, Axis axis, auto... extra) {
  const int along = infer<rules::keep_axis>(operation, shape_of(x), axis).axis;
  const row_matrix in = as_rows<T, Device>(array_of(x), along);
  array result = allocate(x.dtype(), x.device(), in.data.sizes);
  with_element<T, Accepted>(operation, x.dtype(), [&]<class U>() {
    launch<Device>(x.device(), Kernel<U>{{in.rows, in.length}, in.data.as<U>(), result.as<U>(), extra...});
  });
  return wrap<tensor<Shape, T, Device>>(with_axis_moved(std::move(result), x.rank() - 1, along));
}

template <class Shape, class T, class Device>
ranking<Shape, T, Device> rank_along(const char* operation, const array& x, int axis, index_t wanted, order direction) {
  const row_matrix in = as_rows<T, Device>(x, axis);
  require_int32_positions(operation, in);
  if (wanted < 0 || wanted > in.length) {
    fail(failure_code::out_of_range, operation, ": cannot take ", wanted, " elements from a dimension of size ",
         in.length);
  }
  const array positions = allocate(dtype::int32, x.device, in.data.sizes);
  const storage spare_positions(x.device, positions.bytes());
  with_element<T>(operation, x.type, [&]<class U>() {
    using key = sort_key<U>;
    const storage room = storage_for<key>(x.device, 2 * x.count());
    key* keys = room.data<key>();
    launch<Device>(x.device, sort_keys_kernel<U>{x.count(), in.data.as<U>(), keys,
                                                 direction == order::descending ? ~key{0} : key{0}});
    launch<Device>(x.device, sort_rows_kernel<key>{in.rows, in.length, wanted, keys, positions.as<std::int32_t>(),
                                                   keys + x.count(), spare_positions.data<std::int32_t>()});
  });
  array indices = narrowed(with_axis_moved(positions, x.rank() - 1, axis), axis, 0, wanted);
  array values = allocate(x.type, x.device, indices.sizes);
  copy_indexed<false, T, std::int32_t, Device>(operation, values, x, axis, strides_around(x, axis, 1), indices);
  return {wrap<tensor<Shape, T, Device>>(std::move(values)),
          wrap<tensor<Shape, std::int32_t, Device>>(std::move(indices))};
}

}  // namespace detail

/// The running sum along an axis.
template <class Axis = detail::no_axis, any_tensor X>
X cumsum(const X& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::axis_mistake<detail::rules::keep_axis, elements::numbers, X, Axis, decltype(position)...>));
  return detail::scan<detail::cumsum_kernel, elements::numbers>("cumsum", x, detail::choose_axis<Axis>(position...));
}

/// exp(x) / sum(exp(x)) along an axis: logits as probabilities.
template <class Axis = detail::no_axis, any_tensor X>
X softmax(const X& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::axis_mistake<detail::rules::keep_axis, elements::floating_point, X, Axis, decltype(position)...>));
  return detail::scan<detail::softmax_kernel, elements::floating_point>("softmax", x,
                                                                        detail::choose_axis<Axis>(position...), false);
}

/// The logarithm of `softmax`: logits as log-probabilities.
template <class Axis = detail::no_axis, any_tensor X>
X log_softmax(const X& x, std::integral auto... position) {
  static_assert(
      sizeof(detail::axis_mistake<detail::rules::keep_axis, elements::floating_point, X, Axis, decltype(position)...>));
  return detail::scan<detail::softmax_kernel, elements::floating_point>("log_softmax", x,
                                                                        detail::choose_axis<Axis>(position...), true);
}

/// Sorts along an axis, and gives a `ranking`. Equal values keep their order, and a NaN counts as the largest.
/// \throws limit_exceeded if the axis's size does not fit int32.
template <class Axis = detail::no_axis, class Shape, class T, class Device>
auto sort(const tensor<Shape, T, Device>& x, order direction = order::ascending, std::integral auto... position) {
  using namespace detail;
  const int along = infer<rules::keep_axis>("sort", shape_of(x), choose_axis<Axis>(position...)).axis;
  return rank_along<Shape, T, Device>("sort", array_of(x), along, x.sizes()[along], direction);
}

/// The `k` largest along an axis, largest first, as a `ranking`.
/// \throws out_of_range if `k` is negative, or more than the axis holds.
/// \throws limit_exceeded if the axis's size does not fit int32.
template <class Axis = detail::no_axis, class Shape, class T, class Device>
auto topk(const tensor<Shape, T, Device>& x, index_t k, std::integral auto... position) {
  using namespace detail;
  const auto inferred = infer<rules::resize_axis>("topk", shape_of(x), choose_axis<Axis>(position...));
  return rank_along<typename decltype(inferred)::type, T, Device>("topk", array_of(x), inferred.axis, k,
                                                                  order::descending);
}

}  // namespace gradus
