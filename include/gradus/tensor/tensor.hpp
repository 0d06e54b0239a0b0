#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gradus/runtime/array.hpp>
#include <gradus/types/access.hpp>
#include <gradus/types/enforcement.hpp>

namespace gradus {

template <class Shape, class T, class Device>
class tensor;

template <class Shape, class T, class Device>
class tensor_ref;

namespace detail {

// The way between the typed shell and the untyped core.
template <class Tensor>
Tensor wrap(const array& data) {
  return access::make<Tensor>(data);
}

template <class Tensor>
Tensor wrap(array&& data) {
  return access::make<Tensor>(std::move(data));
}

template <class Tensor>
const array& array_of(const Tensor& x) noexcept {
  return access::core(x);
}

template <class Tensor>
sized<typename Tensor::shape_type> shape_of(const Tensor& x) noexcept {
  return {x.sizes()};
}

template <class Shape, class T, class Device, class ToShape, class ToT, class ToDevice>
inline constexpr bool forgets_to = (std::same_as<T, ToT> || std::same_as<ToT, any_dtype>) &&
                                   may_be_on<ToDevice, Device> && shape_forgets_to<Shape, ToShape>;

template <class Device>
void require_host(std::string_view operation, device_id device) {
  static_assert(sizeof(unless<may_be_on<Device, cpu>, not_on_the_host<Device>>));
  if (device != cpu::id) {
    fail(failure_code::device_mismatch, operation, ": the tensor is on ", device, "; use to<cpu>(x) first");
  }
}

/// A position along an axis, counted from the end if negative.
index_t checked_position(std::string_view operation, index_t position, index_t size);

index_t offset_of(const array& x, const extents& positions);

/// Not an alias, whose unused parameter nvcc would drop from a pack expansion.
template <class>
struct any_dim {
  using type = dim<>;
};

namespace exposed {

/// What `tensor` and `tensor_ref` share. `Element` is `T`, const for a tensor.
template <class Shape, class T, class Device, class Element>
class tensor_base {
  static_assert(is_shape<Shape>, "gradus: a shape is shape<dim<...>...> or any_shape");
  static_assert(element<T> || std::same_as<T, any_dtype>,
                "gradus: a dtype is bool, int8_t, uint8_t, int32_t, int64_t, f16, bf16, float, double or any_dtype");
  static_assert(known_device<Device> || std::same_as<Device, any_device>,
                "gradus: a device is cpu, emulated, gpu<N> or any_device");

 public:
  using shape_type = Shape;    ///< A `shape`, or `any_shape`.
  using value_type = T;        ///< An element type, or `any_dtype`.
  using device_type = Device;  ///< A device, or `any_device`.

  /// The size of each axis.
  [[nodiscard]] const extents& sizes() const noexcept { return core_.sizes; }

  /// How many elements apart the neighbours along each axis lie.
  [[nodiscard]] const extents& strides() const noexcept { return core_.strides; }

  /// The number of axes.
  [[nodiscard]] int rank() const noexcept { return core_.rank(); }

  /// The product of the sizes.
  [[nodiscard]] index_t element_count() const noexcept { return core_.count(); }

  /// The element type, as a value.
  [[nodiscard]] gradus::dtype dtype() const noexcept { return core_.type; }

  /// The device, as a value.
  [[nodiscard]] device_id device() const noexcept { return core_.device; }

  /// Whether the elements lie in row-major order, without gaps.
  [[nodiscard]] bool is_contiguous() const noexcept { return core_.contiguous(); }

  /// The first element, in host memory. The others are found through `strides()`.
  /// \throws device_mismatch if the tensor is not on `cpu`.
  [[nodiscard]] Element* data() const {
    static_assert(sizeof(unless<element<T>, must_be_known<T>>));
    require_host<Device>("data", device());
    return core_.as<Element>();
  }

  /// One element, in host memory. Positions are checked, and negative ones count from the end.
  /// \throws out_of_range if a position is outside its axis.
  /// \throws shape_mismatch if there is not one for each axis.
  /// \throws device_mismatch if the tensor is not on `cpu`.
  template <std::integral... Position>
  Element& operator()(Position... position) const {
    static_assert(sizeof(shape_mistake<rules::same, Shape, shape<typename any_dim<Position>::type...>>));
    return data()[offset_of(core_, extents{position...})];
  }

 protected:
  explicit tensor_base(const array& data) noexcept : core_(data) {}
  explicit tensor_base(array&& data) noexcept : core_(std::move(data)) {}

 private:
  friend access;
  array core_;
};

}  // namespace exposed

using exposed::tensor_base;

template <class Shape>
inline constexpr bool may_be_empty = true;
template <class... Dims>
inline constexpr bool may_be_empty<shape<Dims...>> = ((Dims::size <= 0) || ...);

template <class Shape, class T, class Device>
array empty_array() {
  static constexpr extents sizes = [] {
    extents result = declared_shape<Shape>.or_rank(1).sizes();
    for (index_t& size : result) size = size == dynamic ? 0 : size;
    return result;
  }();
  static constexpr extents strides = row_major_strides(sizes);
  return {{}, nullptr, dtype_of<common_dtype<T, float>>, common_device<Device, cpu>::id, sizes, strides};
}

}  // namespace detail

/// An array of numbers with any number of axes, up to eight. It is an immutable view of shared storage, and cheap to
/// copy. Each parameter is known, or one of `any_shape`, `any_dtype` and `any_device`. A tensor converts implicitly to
/// any type that knows less; `checked` goes the other way.
template <class Shape, class T, class Device>
class tensor : public detail::tensor_base<Shape, T, Device, const T> {
  using base = detail::tensor_base<Shape, T, Device, const T>;

 public:
  /// No elements: every dynamic size is zero.
  tensor()
    requires detail::may_be_empty<Shape>
      : base(detail::empty_array<Shape, T, Device>()) {}

  /// Converts from a type that knows more. It copies no elements.
  template <class FromShape, class FromT, class FromDevice>
    requires detail::forgets_to<FromShape, FromT, FromDevice, Shape, T, Device>
  tensor(const tensor<FromShape, FromT, FromDevice>& other) noexcept : base(detail::array_of(other)) {}

 private:
  friend detail::access;
  explicit tensor(const detail::array& data) noexcept : base(data) {}
  explicit tensor(detail::array&& data) noexcept : base(std::move(data)) {}
};

/// A view of a tensor to write through, passed by value. `update` lends one.
template <class Shape, class T, class Device>
class tensor_ref : public detail::tensor_base<Shape, T, Device, T> {
  using base = detail::tensor_base<Shape, T, Device, T>;

 public:
  /// Converts from a type that knows more.
  template <class FromShape, class FromT, class FromDevice>
    requires detail::forgets_to<FromShape, FromT, FromDevice, Shape, T, Device>
  tensor_ref(const tensor_ref<FromShape, FromT, FromDevice>& other) noexcept : base(detail::array_of(other)) {}

 private:
  friend detail::access;
  explicit tensor_ref(const detail::array& data) noexcept : base(data) {}
};

/// A `tensor` of any shape, dtype and device.
template <class X>
concept any_tensor = std::same_as<X, tensor<typename X::shape_type, typename X::value_type, typename X::device_type>>;

/// Any `tensor` or `tensor_ref`.
template <class X>
concept tensor_or_ref =
    any_tensor<X> ||
    std::same_as<X, tensor_ref<typename X::shape_type, typename X::value_type, typename X::device_type>>;

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/tensor/tensor.ipp>
#endif
