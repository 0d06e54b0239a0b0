#pragma once

// Every operation is tested under each typing below, against xtensor or a plain loop.

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <gradus/interop/xtensor.hpp>
#include <gradus/tensor.hpp>

#include "support/catch.hpp"

using namespace gradus;

struct rows;
struct columns;
struct depth;

/// Each gives the type of a tensor with the given dimensions, as much of them as it chooses to know.
template <class Device>
struct all_static {
  template <class T, class... Dims>
  using type = tensor<shape<Dims...>, T, Device>;
};

template <class Device>
struct dynamic_sizes {
  template <class T, class... Dims>
  using type = tensor<shape<dim<typename Dims::name>...>, T, Device>;
};

/// Only `columns` keeps its size.
template <class Device>
struct mixed_sizes {
  template <class T, class... Dims>
  using type =
      tensor<shape<dim<typename Dims::name, std::same_as<typename Dims::name, columns> ? Dims::size : dynamic>...>, T,
             Device>;
};

#define EACH_TYPING                                                                                     \
  all_static<cpu>, all_static<emulated>, dynamic_sizes<cpu>, dynamic_sizes<emulated>, mixed_sizes<cpu>, \
      mixed_sizes<emulated>

using loose = tensor<any_shape, any_dtype, any_device>;
using reference = xt::xarray<double>;

inline reference random_values(const std::vector<std::size_t>& sizes, unsigned seed, float low = -2, float high = 2) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> draw(low, high);
  reference values = reference::from_shape(sizes);
  for (double& value : values) value = draw(engine);
  return values;
}

template <class X>
X tensor_of(const reference& values) {
  extents sizes;
  for (const std::size_t size : values.shape()) sizes.push_back(static_cast<index_t>(size));
  return from_values<X>(sizes, std::vector<typename X::value_type>(values.begin(), values.end()));
}

template <class Typing, class T, class... Dims>
auto typed(const reference& values) {
  return tensor_of<typename Typing::template type<T, Dims...>>(values);
}

/// Reads the elements through their strides, with no kernel but the transfer.
inline reference values_of(const loose& x) {
  const loose on_host = to<cpu>(x);
  reference values = reference::from_shape(std::vector<std::size_t>(x.sizes().begin(), x.sizes().end()));
  detail::with_element<any_dtype>("test", x.dtype(), [&]<class T>() {
    const T* data = checked<tensor<any_shape, T, cpu>>(on_host).data();
    for (index_t i = 0; i < x.element_count(); ++i) {
      index_t offset = 0;
      for (index_t rest = i, axis = x.rank() - 1; axis >= 0; rest /= x.sizes()[static_cast<int>(axis--)]) {
        offset += rest % x.sizes()[static_cast<int>(axis)] * on_host.strides()[static_cast<int>(axis)];
      }
      values.data()[i] = static_cast<double>(detail::arithmetic_t<T>(data[offset]));
    }
  });
  return values;
}

inline bool matches(const loose& x, const reference& expected, double tolerance = 1e-5) {
  const reference actual = values_of(x);
  if (actual.shape() != expected.shape()) return false;
  return std::equal(actual.begin(), actual.end(), expected.begin(), [=](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * (1 + std::abs(b));
  });
}

/// A reference of the given sizes, whose elements a plain function of the position gives.
template <class Function>
reference tabulate(std::size_t first, std::size_t second, Function function) {
  reference values = reference::from_shape({first, second});
  for (std::size_t i = 0; i < first * second; ++i)
    values.data()[i] = static_cast<double>(function(i / second, i % second));
  return values;
}

/// A reference of three dimensions, whose elements a plain function of the position gives.
template <class Function>
reference tabulate(std::size_t first, std::size_t second, std::size_t third, Function function) {
  reference values = reference::from_shape({first, second, third});
  for (std::size_t i = 0; i < values.size(); ++i) {
    values.data()[i] = function(i / third / second, i / third % second, i % third);
  }
  return values;
}

using three_rows = dim<rows, 3>;
using four_columns = dim<columns, 4>;

template <class Typing, class T = float>
auto matrix(const reference& values) {
  return typed<Typing, T, three_rows, four_columns>(values);
}

template <class... Dims>
using floats = tensor<shape<Dims...>, float, cpu>;
using any_floats = tensor<any_shape, float, cpu>;

/// The type of an expression, for `static_assert`.
template <class Expected, class Actual>
constexpr bool is = std::same_as<Expected, std::remove_cvref_t<Actual>>;
