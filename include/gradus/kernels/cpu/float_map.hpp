#pragma once

// Pointwise functions from floats to floats, in SIMD. Only a short loop is compiled for each function.

#include <array>
#include <concepts>
#include <cstddef>
#include <utility>

#include <gradus/kernels/cpu/strided.hpp>

namespace gradus::detail {

/// Whole vectors of elements. A step is 1, or 0 for an operand that is one vector over and over.
struct float_span {
  float* out;
  const float* a;
  const float* b;
  index_t a_step, b_step, count;
};

struct float_operand {
  const float* data;
  bool is_scalar;

  float_operand(const elements_of<float>& source) : data(source.data), is_scalar(false) {}
  float_operand(const scalar_of<float>& source) : data(&source.value), is_scalar(true) {}
};

struct float_map {
  void (*map)(const float_span&);
  float* out;  ///< Contiguous.
  std::array<float_operand, 2> operands;
};

template <class Function>
void map_floats(const float_span& span);

/// Does one run of a `float_map`.
void visit_floats(const void* erased, const strided_run& run);

/// Rotary embeddings take their bits from the C library's `sin` and `cos`.
template <class Function>
concept has_simd_form = !std::same_as<Function, functions::identity> && !std::same_as<Function, functions::choose> &&
                        !std::same_as<Function, functions::sin> && !std::same_as<Function, functions::cos>;

template <has_simd_form Function, class Positions, class... Sources, std::size_t Count>
void run_on_cpu(const strided_kernel<map_body<Function, float, Positions, Sources...>, Count>& work) {
  const float_map erased{
      &map_floats<Function>, work.body.out, {source_in<0>(work.body), source_in<Count - 2>(work.body)}};
  for_each_run(work.walk.sizes, work.walk.strides.data(), Count, 1, &erased, visit_floats);
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/float_map.ipp>
#endif
