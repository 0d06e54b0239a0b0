#pragma once

#include <thrust/iterator/counting_iterator.h>

namespace thrust {

template <class T, class Function>
struct transform_iterator {
  T first;
  Function function;

  auto operator[](T i) const { return function(first + i); }
  transform_iterator operator+(T steps) const { return {first + steps, function}; }
};

template <class T, class Function>
transform_iterator<T, Function> make_transform_iterator(counting_iterator<T> from, Function function) {
  return {from.first, function};
}

}  // namespace thrust
