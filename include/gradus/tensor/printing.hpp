#pragma once

#include <iosfwd>
#include <string>

#include <gradus/tensor/conversions.hpp>

namespace gradus {
namespace detail {

template <class T>
void print_elements(std::string& text, const array& x, const T* first, int axis) {
  constexpr index_t edge = 3;
  constexpr index_t most_elements = 1000;
  if (axis == x.rank()) return append_text(text, arithmetic_t<T>(*first));

  const std::string separator = axis + 1 == x.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  const index_t size = x.sizes[axis];
  text += '[';
  for (index_t i = 0; i < size; ++i) {
    if (i > 0) text += separator;
    if (i == edge && size > 2 * edge && x.count() > most_elements) {
      text += "..." + separator;
      i = size - edge;
    }
    print_elements(text, x, first + i * x.strides[axis], axis + 1);
  }
  text += ']';
}

}  // namespace detail

/// A tensor as text: the elements, then the dtype, sizes and device. Past 1,000 elements only the ends of each axis are
/// shown.
template <class Shape, class T, class Device>
std::string to_string(const tensor<Shape, T, Device>& x) {
  const detail::array on_host = detail::moved_to<T, Device>(cpu::id, detail::array_of(x));
  std::string text;
  detail::with_element<T>("print", x.dtype(),
                          [&]<class U>() { detail::print_elements(text, on_host, on_host.as<U>(), 0); });
  return detail::concat(text, ' ', x.dtype(), x.sizes(), " on ", x.device());
}

/// Writes `to_string(x)`.
template <class Traits, any_tensor X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const X& x) {
  return stream << to_string(x);
}

}  // namespace gradus
