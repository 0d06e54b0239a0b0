#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/kernels/map.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

/// What a tensor's type knows, as plain values.
struct declared_type {
  dimensions shape;
  std::optional<dtype> type{};
  std::optional<device_id> device{};
};

template <class X>
inline constexpr declared_type declared_by = [] {
  declared_type result{declared_shape<typename X::shape_type>};
  if constexpr (element<typename X::value_type>) result.type = dtype_of<typename X::value_type>;
  if constexpr (known_device<typename X::device_type>) result.device = X::device_type::id;
  return result;
}();

void require_type(std::string_view operation, const declared_type& expected, const array& x);

/// Checks at run time all that `To` claims.
template <class To>
To wrap_checked(std::string_view operation, const array& x) {
  require_type(operation, declared_by<To>, x);
  return wrap<To>(x);
}

template <class To, class From, class Device>
array cast_array(dtype type, const array& source) {
  if (type == source.type) return source;
  array result = allocate(type, source.device, source.sizes);
  with_element<To>("cast", type, [&]<class Out>() {
    with_element<From>("cast", source.type, [&]<class In>() {
      map_into<functions::identity, Out, Device>(result, input_for<In>(result, source));
    });
  });
  return result;
}

}  // namespace detail

/// `x` as a type that may know more of its shape, dtype or device. It copies nothing.
/// \throws shape_mismatch if the sizes are not those of `To`.
/// \throws dtype_mismatch if the dtype is not.
/// \throws device_mismatch if the device is not.
template <tensor_or_ref To, tensor_or_ref From>
  requires(any_tensor<To> == any_tensor<From>)
To checked(const From& x) {
  static_assert(sizeof(detail::learning_mistake<To, From>));
  return detail::wrap_checked<To>("checked", detail::array_of(x));
}

/// Converts each element. A float that is too large for an integer type saturates.
template <element To, class Shape, class T, class Device>
tensor<Shape, To, Device> cast(const tensor<Shape, T, Device>& x) {
  return detail::wrap<tensor<Shape, To, Device>>(detail::cast_array<To, T, Device>(dtype_of<To>, detail::array_of(x)));
}

/// Converts to a dtype that is chosen at run time.
template <class Shape, class T, class Device>
tensor<Shape, any_dtype, Device> cast(const tensor<Shape, T, Device>& x, dtype type) {
  return detail::wrap<tensor<Shape, any_dtype, Device>>(
      detail::cast_array<any_dtype, T, Device>(type, detail::array_of(x)));
}

/// Copies to another device; a tensor that is already there is shared.
template <known_device To, class Shape, class T, class Device>
tensor<Shape, T, To> to(const tensor<Shape, T, Device>& x) {
  if constexpr (std::same_as<To, Device>) {
    return x;
  } else {
    return detail::wrap<tensor<Shape, T, To>>(detail::moved_to<T, Device>(To::id, detail::array_of(x)));
  }
}

/// Copies to a device that is chosen at run time.
template <class Shape, class T, class Device>
tensor<Shape, T, any_device> to(const tensor<Shape, T, Device>& x, device_id device) {
  return detail::wrap<tensor<Shape, T, any_device>>(detail::moved_to<T, Device>(device, detail::array_of(x)));
}

/// The same elements in row-major order, copied only if they are not so already.
template <class Shape, class T, class Device>
tensor<Shape, T, Device> contiguous(const tensor<Shape, T, Device>& x) {
  return detail::wrap<tensor<Shape, T, Device>>(detail::made_contiguous<T, Device>(detail::array_of(x)));
}

/// A copy in memory of its own, such as of a borrowed buffer that its owner will write to again.
template <class Shape, class T, class Device>
tensor<Shape, T, Device> clone(const tensor<Shape, T, Device>& x) {
  return detail::wrap<tensor<Shape, T, Device>>(detail::copy_of<T, Device>(detail::array_of(x)));
}

/// The elements of a tensor on the host, in row-major order.
/// \throws device_mismatch if it is on another device than `cpu`.
template <class Shape, class T, class Device>
std::vector<T> to_vector(const tensor<Shape, T, Device>& x) {
  const auto packed = contiguous(x);
  const T* first = packed.data();
  return std::vector<T>(first, first + packed.element_count());
}

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/tensor/conversions.ipp>
#endif
