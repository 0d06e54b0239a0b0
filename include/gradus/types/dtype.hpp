#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/small_floats.hpp>

namespace gradus {

/// An element type as a run-time value.
enum class dtype : std::uint8_t {
  boolean,  ///< `bool`
  int8,     ///< `std::int8_t`
  uint8,    ///< `std::uint8_t`
  int32,    ///< `std::int32_t`
  int64,    ///< `std::int64_t`
  f16,      ///< `gradus::f16`
  bf16,     ///< `gradus::bf16`
  f32,      ///< `float`
  f64       ///< `double`
};

/// In place of an element type: it is known only at run time.
struct any_dtype {};

/// The dtype's name, such as `int32` or `float`.
constexpr std::string_view to_string(dtype type) noexcept {
  constexpr std::array names{"bool", "int8", "uint8", "int32", "int64", "f16", "bf16", "float", "double"};
  return names[static_cast<std::size_t>(type)];
}

namespace detail {

namespace hana = boost::hana;

/// In the order of `dtype`.
inline constexpr auto element_types =
    hana::tuple_t<bool, std::int8_t, std::uint8_t, std::int32_t, std::int64_t, f16, bf16, float, double>;

template <class T>
struct position_of {
  template <class... Types>
  constexpr int operator()(Types... /*each*/) const {
    int position = 0;
    return ((std::is_same_v<T, typename Types::type> || ++position < 0) || ...) ? position : -1;
  }
};

/// Where `T` first stands in a Hana tuple of types, or -1.
template <class T, class Types>
inline constexpr int position_in = hana::unpack(Types{}, position_of<T>{});

template <class T>
inline constexpr int element_position = position_in<T, std::remove_const_t<decltype(element_types)>>;

}  // namespace detail

/// A type that a tensor can hold: one of those that `dtype` lists.
template <class T>
concept element = detail::element_position<T> >= 0;

/// The `dtype` of an element type.
template <element T>
inline constexpr dtype dtype_of = static_cast<dtype>(detail::element_position<T>);

/// The kinds of element that an operation accepts. They appear in compile errors.
namespace elements {

struct any {
  static constexpr std::string_view name = "any dtype";
  static constexpr bool contains(dtype /*type*/) { return true; }
};
struct boolean {
  static constexpr std::string_view name = "bool";
  static constexpr bool contains(dtype type) { return type == dtype::boolean; }
};
struct numbers {
  static constexpr std::string_view name = "numbers";
  static constexpr bool contains(dtype type) { return type != dtype::boolean; }
};
struct floating_point {
  static constexpr std::string_view name = "floating-point numbers";
  static constexpr bool contains(dtype type) {
    return type == dtype::f16 || type == dtype::bf16 || type == dtype::f32 || type == dtype::f64;
  }
};
struct indices {
  static constexpr std::string_view name = "int32 or int64";
  static constexpr bool contains(dtype type) { return type == dtype::int32 || type == dtype::int64; }
};

}  // namespace elements

namespace detail {

constexpr index_t size_in_bytes(dtype type) noexcept {
  constexpr std::array sizes{1, 1, 1, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(type)];
}

/// The type in which arithmetic on `T` is done.
template <class T>
using arithmetic_t = std::conditional_t<std::is_class_v<T>, float, T>;

/// False only where `T` is known, and is not one of the `Accepted`.
template <class T, class Accepted>
inline constexpr bool may_be_among = true;
template <element T, class Accepted>
inline constexpr bool may_be_among<T, Accepted> = Accepted::contains(dtype_of<T>);

/// Calls `visit.template operator()<U>()` for the element type `U` that `actual` names. When `T` is known, no other
/// type is instantiated, which is what keeps typed code cheap to compile.
template <class T, class Accepted = elements::any, class Visitor>
void with_element(std::string_view operation, dtype actual, Visitor visit) {
  if constexpr (std::same_as<T, any_dtype>) {
    if (!Accepted::contains(actual)) {
      fail(failure_code::dtype_mismatch, operation, ": needs ", Accepted::name, ", but the tensor holds ", actual);
    }
    hana::for_each(element_types, [&](auto candidate) {
      using type = typename decltype(candidate)::type;
      if constexpr (may_be_among<type, Accepted>) {
        if (dtype_of<type> == actual) visit.template operator()<type>();
      }
    });
  } else if constexpr (may_be_among<T, Accepted>) {
    visit.template operator()<T>();
  }
}

}  // namespace detail
}  // namespace gradus
