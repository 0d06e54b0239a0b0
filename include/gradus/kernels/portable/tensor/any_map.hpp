#pragma once

// Pointwise work with its function and dtypes as values. A GPU's kernels are compiled before it is known which ones a
// program needs, and there would be some 600 typed ones. This makes them seven. Every thread takes the same branches.

#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include <gradus/kernels/portable/tensor/strided.hpp>

namespace gradus::detail {

namespace functions {

template <class... Functions>
struct table {
  template <class Function>
  static constexpr int position = position_in<Function, decltype(hana::tuple_t<Functions...>)>;

  /// A function ignores the operands that it lacks, and a predicate gives 0 or 1.
  template <class T>
  GRADUS_PORTABLE static T apply(int function, T a, T b, T c) {
    T result{};
    int each = 0;
    static_cast<void>(((function == each++ && (result = call<Functions>(a, b, c), true)) || ...));
    return result;
  }

 private:
  template <class Function, class T>
  GRADUS_PORTABLE static T call(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
    if constexpr (!may_be_among<T, typename Function::accepted>) {
      return a;
    } else if constexpr (std::invocable<Function, T, T, T>) {
      return Function{}(a, b, c);
    } else if constexpr (std::invocable<Function, T, T>) {
      return Function{}(a, b);
    } else {
      return Function{}(a);
    }
  }
};

using all = table<identity, add, subtract, multiply, divide, minimum, maximum, negate, abs, relu, equal, not_equal,
                  less, less_equal, greater, greater_equal, isnan, isfinite, logical_and, logical_or, logical_not, pow,
                  exp, log, sqrt, rsqrt, sin, cos, tanh, erf, floor, sigmoid, log1p, softplus, box_muller, clamp>;

}  // namespace functions

/// Elements whose arithmetic is done in `T`, or a scalar if `data` is null.
template <class T>
struct any_operand {
  const void* data = nullptr;
  dtype type = dtype_of<T>;
  T scalar{};

  any_operand() = default;
  template <class Element>
  any_operand(elements_of<Element> source) : data(source.data), type(dtype_of<Element>) {}
  template <class Element>
  any_operand(scalar_of<Element> source) : scalar(source.value) {}

  GRADUS_PORTABLE T operator[](index_t offset) const {
    if (data == nullptr) return scalar;
    if constexpr (std::same_as<T, float>) {
      if (type == dtype::f16) return static_cast<const f16*>(data)[offset];
      if (type == dtype::bf16) return static_cast<const bf16*>(data)[offset];
    }
    return static_cast<const T*>(data)[offset];
  }
};

/// function(a, b, c), or with a mask, `a` where that is true and `b` elsewhere.
template <class T>
struct any_map_kernel {
  strided_walk<4> walk;  ///< Of `out`, `a`, `b` and `mask`.
  void* out;
  dtype out_type;
  int function = 0;
  any_operand<T> a{}, b{};
  T c{};
  const bool* mask = nullptr;

  [[nodiscard]] index_t size() const { return element_count(walk.sizes); }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const std::array<index_t, 4> at = walk.offsets(item);
    const T value =
        mask != nullptr ? (mask[at[3]] ? a[at[1]] : b[at[2]]) : functions::all::apply(function, a[at[1]], b[at[2]], c);
    switch (out_type) {
      case dtype::boolean: return store<bool>(at[0], value);
      case dtype::int8: return store<std::int8_t>(at[0], value);
      case dtype::uint8: return store<std::uint8_t>(at[0], value);
      case dtype::int32: return store<std::int32_t>(at[0], value);
      case dtype::int64: return store<std::int64_t>(at[0], value);
      case dtype::f16: return store<f16>(at[0], value);
      case dtype::bf16: return store<bf16>(at[0], value);
      case dtype::f32: return store<float>(at[0], value);
      case dtype::f64: return store<double>(at[0], value);
    }
  }

 private:
  template <class Out>
  GRADUS_PORTABLE void store(index_t offset, T value) const {
    static_cast<Out*>(out)[offset] = convert<Out>(value);
  }
};

template <class Function, class Out, class Positions, class... Sources, std::size_t Count>
auto queued_form(const strided_kernel<map_body<Function, Out, Positions, Sources...>, Count>& work) {
  constexpr std::size_t last = sizeof...(Sources) - 1;
  const auto& strides = work.walk.strides;
  any_map_kernel<decltype(source_in<last>(work.body)[0])> result{
      {work.walk.sizes, {strides[0], strides[1], strides[1 + last], strides[1]}}, work.body.out, dtype_of<Out>};
  if constexpr (std::same_as<Function, functions::choose>) {
    result.mask = source_in<0>(work.body).data;
    result.a = source_in<1>(work.body);
    result.walk.strides[1] = strides[2];
  } else {
    static_assert(functions::all::position<Function> >= 0);
    result.function = functions::all::position<Function>;
    result.a = source_in<0>(work.body);
  }
  if constexpr (std::same_as<Function, functions::clamp>) {
    result.b = source_in<1>(work.body);
    result.c = source_in<2>(work.body).value;
  } else if constexpr (last > 0) {
    result.b = source_in<last>(work.body);
  }
  return result;
}

}  // namespace gradus::detail
