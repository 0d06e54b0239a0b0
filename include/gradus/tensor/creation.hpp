#pragma once

/// A function that takes a tensor type `X` makes one of that type, whose dtype and device must be known. Sizes that the
/// type knows may be given as `dynamic`, and the whole list left out if it knows them all. Sizes that contradict the
/// type are a `shape_mismatch`, and one that is negative or missing is an `invalid_argument`.

#include <initializer_list>
#include <iterator>
#include <memory>
#include <string_view>
#include <utility>

#include <gradus/kernels/map.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

template <class X>
concept scalar = std::is_arithmetic_v<X> || std::same_as<X, f16> || std::same_as<X, bf16>;

template <class X>
inline constexpr extents declared_sizes = declared_shape<typename X::shape_type>.sizes();

template <class X>
concept concrete = element<typename X::value_type> && known_device<typename X::device_type>;

/// The array of a new `X`, not initialised.
template <class X>
array allocate_for(std::string_view operation, const extents& sizes) {
  static_assert(sizeof(unless<concrete<X>, must_be_known<typename X::value_type, typename X::device_type>>));
  if constexpr (concrete<X>) {
    return allocate(dtype_of<typename X::value_type>, X::device_type::id,
                    checked_sizes(operation, declared_shape<typename X::shape_type>, sizes));
  } else {
    return {};
  }
}

/// A new tensor, and the pointer through which a kernel fills it.
template <class X>
std::pair<X, typename X::value_type*> uninitialised(const extents& sizes) {
  array data = allocate(dtype_of<typename X::value_type>, X::device_type::id, sizes);
  auto* elements = data.as<typename X::value_type>();
  return {wrap<X>(std::move(data)), elements};
}

/// Where a tensor's elements are, on whichever device.
template <class X>
const typename X::value_type* device_data(const X& x) noexcept {
  return array_of(x).template as<const typename X::value_type>();
}

}  // namespace detail

/// A tensor with `value` in every element.
template <any_tensor X, detail::scalar Scalar>
X full(const extents& sizes, Scalar value) {
  static_assert(sizeof(detail::scalar_mistake<Scalar, typename X::value_type>));
  detail::array result = detail::allocate_for<X>("full", sizes);
  detail::fill_with<typename X::value_type, typename X::device_type>("full", result, value);
  return detail::wrap<X>(std::move(result));
}

/// A tensor of zeros.
template <any_tensor X>
X zeros(const extents& sizes = detail::declared_sizes<X>) {
  return full<X>(sizes, 0);
}

/// A tensor of ones.
template <any_tensor X>
X ones(const extents& sizes = detail::declared_sizes<X>) {
  return full<X>(sizes, 1);
}

/// 0, 1, 2 and so on, in row-major order.
template <any_tensor X>
X arange(const extents& sizes = detail::declared_sizes<X>) {
  using T = typename X::value_type;
  static_assert(sizeof(detail::kind_mistake<T, elements::numbers>));
  detail::array result = detail::allocate_for<X>("arange", sizes);
  if constexpr (detail::concrete<X>) {
    detail::launch<typename X::device_type>(detail::iota_kernel<T>{result.as<T>(), result.count()});
  }
  return detail::wrap<X>(std::move(result));
}

/// A copy of host values, which are in row-major order.
/// \throws shape_mismatch if there are more or fewer values than elements.
/// \throws dtype_mismatch if a value does not fit the dtype.
template <any_tensor X, class Values = std::initializer_list<typename X::value_type>>
  requires requires(const Values& values) { std::size(values); }
X from_values(const extents& sizes, const Values& values) {
  using T = typename X::value_type;
  static_assert(sizeof(detail::scalar_mistake<std::iter_value_t<decltype(std::begin(values))>, T>));
  detail::array on_host = detail::allocate_for<tensor<typename X::shape_type, T, cpu>>("from_values", sizes);
  if (std::cmp_not_equal(std::size(values), on_host.count())) {
    detail::fail(failure_code::shape_mismatch, "from_values: shape ", on_host.sizes, " holds ", on_host.count(),
                 " elements, but ", std::size(values), " are given");
  }
  if constexpr (detail::concrete<X>) {
    T* next = on_host.as<T>();
    for (const auto value : values) *next++ = detail::element_from<T>("from_values", value);
    if constexpr (!std::same_as<typename X::device_type, cpu>)
      on_host = detail::moved_to<T, cpu>(X::device_type::id, on_host);
  }
  return detail::wrap<X>(std::move(on_host));
}

/// The layout and the owner of memory that `borrow` is given.
struct borrow_options {
  extents strides{};                    ///< In elements. Row-major if empty.
  std::shared_ptr<const void> owner{};  ///< Held by the tensor and its views. Without it, the memory must outlive them.
};

/// A tensor over memory that belongs to someone else and lies on `X`'s device. gradus never writes to it.
/// \throws shape_mismatch if there is not one stride for each axis.
/// \throws invalid_argument if `data` is null and there are elements.
template <any_tensor X>
  requires detail::concrete<X>
X borrow(const typename X::value_type* data, const extents& sizes, borrow_options options = {}) {
  const extents fitted = detail::checked_sizes("borrow", detail::declared_shape<typename X::shape_type>, sizes);
  detail::require_valid_sizes(fitted);
  if (options.strides.rank() == 0) options.strides = detail::row_major_strides(fitted);
  if (options.strides.rank() != fitted.rank()) {
    detail::fail(failure_code::shape_mismatch, "borrow: strides ", options.strides, " do not suit shape ", fitted);
  }
  if (data == nullptr && detail::element_count(fitted) > 0) {
    detail::fail(failure_code::invalid_argument, "borrow: the pointer is null");
  }
  auto* bytes = const_cast<std::byte*>(reinterpret_cast<const std::byte*>(data));
  return detail::wrap<X>({detail::storage(std::move(options.owner)), bytes, dtype_of<typename X::value_type>,
                          X::device_type::id, fitted, options.strides});
}

}  // namespace gradus
