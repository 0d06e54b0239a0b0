#pragma once

/// An element of a random tensor depends only on the seed, the dtype and its place in row-major order.

#include <cstdint>
#include <string_view>
#include <utility>

#include <gradus/kernels/portable/tensor/random.hpp>
#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/creation.hpp>

namespace gradus {
namespace detail {

/// Each use of a seed has numbers of its own.
enum class random_use : std::uint8_t { uniform, radius, angle, integers };

template <class T, class Device>
array random_array(const extents& sizes, std::uint64_t seed, random_use use, std::uint64_t bound = 0) {
  array result = allocate(dtype_of<T>, Device::id, sizes);
  launch<Device>(random_kernel<T>{result.count(), result.as<T>(),
                                  scramble(scramble(seed) + static_cast<std::uint64_t>(use)), bound});
  return result;
}

template <class X, class Accepted>
using random_mistake =
    first_mistake<unless<concrete<X>, must_be_known<typename X::value_type, typename X::device_type>>,
                  kind_mistake<typename X::value_type, Accepted>>;

/// Calls `make` with the sizes of a new `X`, unless `X` is a mistake.
template <class X, class Accepted>
X drawn(std::string_view operation, const extents& sizes, const auto& make) {
  array result;
  if constexpr (no_mistake<random_mistake<X, Accepted>>) {
    result = make.template operator()<typename X::value_type, typename X::device_type>(
        checked_sizes(operation, declared_shape<typename X::shape_type>, sizes));
  }
  return wrap<X>(std::move(result));
}

}  // namespace detail

/// Random numbers, uniform between 0 and 1, which do not occur themselves.
template <any_tensor X>
X random_uniform(std::uint64_t seed, const extents& sizes = detail::declared_sizes<X>) {
  using namespace detail;
  static_assert(sizeof(random_mistake<X, elements::floating_point>));
  return drawn<X, elements::floating_point>("random_uniform", sizes, [&]<class T, class Device>(const extents& all) {
    return random_array<T, Device>(all, seed, random_use::uniform);
  });
}

/// Random numbers from the normal distribution, with mean 0 and variance 1.
template <any_tensor X>
X random_normal(std::uint64_t seed, const extents& sizes = detail::declared_sizes<X>) {
  using namespace detail;
  static_assert(sizeof(random_mistake<X, elements::floating_point>));
  return drawn<X, elements::floating_point>("random_normal", sizes, [&]<class T, class Device>(const extents& all) {
    using real = arithmetic_t<T>;
    const array values = random_array<real, Device>(all, seed, random_use::radius);
    const array angles = random_array<real, Device>(all, seed, random_use::angle);
    map_into<functions::box_muller, real, Device>(values, input_for<real>(values, values),
                                                  input_for<real>(values, angles));
    return cast_array<T, real, Device>(dtype_of<T>, values);
  });
}

/// Random integers, uniform from 0 up to `bound`, which does not occur.
/// \throws invalid_argument if `bound` is not positive.
/// \throws dtype_mismatch if the numbers below it do not fit the dtype.
template <any_tensor X>
X random_integers(std::uint64_t seed, index_t bound, const extents& sizes = detail::declared_sizes<X>) {
  using namespace detail;
  static_assert(sizeof(random_mistake<X, elements::indices>));
  if (bound < 1)
    fail(failure_code::invalid_argument, "random_integers: the bound is ", bound, ", but must be positive");
  return drawn<X, elements::indices>("random_integers", sizes, [&]<class T, class Device>(const extents& all) {
    element_from<T>("random_integers", bound - 1);
    return random_array<T, Device>(all, seed, random_use::integers, static_cast<std::uint64_t>(bound));
  });
}

}  // namespace gradus
