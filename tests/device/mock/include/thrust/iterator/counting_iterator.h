#pragma once

// Thrust's own would bring in CUDA's headers wherever those are installed.

namespace thrust {

template <class T>
struct counting_iterator {
  T first;

  explicit counting_iterator(T value) : first(value) {}
};

}  // namespace thrust
