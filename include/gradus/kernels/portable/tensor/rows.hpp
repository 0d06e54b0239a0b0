#pragma once

// Kernels over the rows of a contiguous matrix. On `cpu` one thread sums a whole row, whatever the thread count.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/portable/row_loops.hpp>

namespace gradus::detail {

/// Sums of floats are taken in double, and sums of integers in 64 bits.
template <class T>
using accumulator_t =
    std::conditional_t<std::integral<T>, std::conditional_t<std::same_as<T, bool>, bool, index_t>, double>;

/// Folds each row from `start`, and divides the result by `divisor`, which makes a sum a mean.
template <class Function, class T>
struct reduce_kernel : row_kernel<reduce_kernel<Function, T>> {
  const T* values;
  T* out;
  accumulator_t<T> start;
  double divisor;
  index_t columns;  ///< If not 0, the "rows" are the columns of matrices that have this many.

  [[nodiscard]] GRADUS_PORTABLE const T* first_of(index_t row) const {
    return columns == 0 ? values + row * this->length : values + row / columns * columns * this->length + row % columns;
  }

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const T* first = first_of(row);
    const index_t step = columns == 0 ? 1 : columns;
    auto total =
        Loops::fold(this->length, start, Function{}, [=](index_t i) { return accumulator_t<T>(first[i * step]); });
    if constexpr (!std::integral<T>) total /= divisor;
    Loops::once([&] { out[row] = convert<T>(total); });
  }
};

template <class T>
struct argmax_kernel : row_kernel<argmax_kernel<T>> {
  const T* values;
  std::int32_t* out;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t best = Loops::best(values + row * this->length, this->length);
    Loops::once([&] { out[row] = static_cast<std::int32_t>(best); });
  }
};

template <class T>
struct argmin_kernel : row_kernel<argmin_kernel<T>> {
  const T* values;
  std::int32_t* out;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t least = Loops::least(values + row * this->length, this->length);
    Loops::once([&] { out[row] = static_cast<std::int32_t>(least); });
  }
};

template <class T>
struct cumsum_kernel : row_kernel<cumsum_kernel<T>> {
  const T* values;
  T* out;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t first = row * this->length;
    Loops::running_sums(
        this->length, [&](index_t i) { return accumulator_t<T>(values[first + i]); },
        [&](index_t i, accumulator_t<T> total) { out[first + i] = convert<T>(total); });
  }
};

template <class T>
struct softmax_kernel : row_kernel<softmax_kernel<T>> {
  const T* values;
  T* out;
  bool logarithm;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    using real = arithmetic_t<T>;
    const index_t count = this->length;
    if (count == 0) return;
    const T* in = values + row * count;
    T* result = out + row * count;
    const real top = in[Loops::best(in, count)];
    const double total = Loops::mass(in, count, top, real{1}, logarithm ? nullptr : result);
    if (logarithm) {
      Loops::affine(in, count, top, real{1}, static_cast<real>(-std::log(total)), result);
    } else {
      Loops::affine(static_cast<const T*>(result), count, real{0}, static_cast<real>(1 / total), real{0}, result);
    }
  }
};

}  // namespace gradus::detail
