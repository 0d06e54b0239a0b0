#pragma once

// Pointwise functions of floats, in SIMD. Only a short loop is compiled for each function.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <gradus/kernels/cpu/strided.hpp>

namespace gradus::detail {

/// Whole vectors of elements. A step is 1, or 0 for an operand that is one element over and over.
struct float_span {
  std::byte* out;
  std::array<const std::byte*, 3> operands;
  std::array<index_t, 3> steps;
  index_t count;
};

using float_loop = void (*)(const float_span&);

template <class Function, class Out>
float_loop float_loop_for();

struct float_operand {
  const void* data = nullptr;
  index_t stride_bytes = 0;  ///< An element's size, or 0 for a scalar.

  float_operand() = default;
  float_operand(const elements_of<bool>& source) : data(source.data), stride_bytes(1) {}
  float_operand(const elements_of<float>& source) : data(source.data), stride_bytes(sizeof(float)) {}
  float_operand(const scalar_of<float>& source) : data(&source.value) {}
};

struct float_map {
  float_loop loop;
  void* out;
  index_t out_bytes;  ///< Of one element.
  std::array<float_operand, 3> operands;
};

/// Does one run of a `float_map`.
void visit_floats(const void* erased, const strided_run& run);

template <class Source>
concept gives_floats = std::same_as<Source, elements_of<float>> || std::same_as<Source, scalar_of<float>>;

/// Rotary embeddings take their bits from the C library's `sin` and `cos`.
template <class Function, class Out, class... Sources>
inline constexpr bool has_simd_form =
    (std::same_as<Out, float> || std::same_as<Out, bool>) && (gives_floats<Sources> || ...) &&
    !std::same_as<Function, functions::sin> && !std::same_as<Function, functions::cos>;

/// Fills, and the usual casts.
template <class Out, class Source>
inline constexpr bool has_simd_form<functions::identity, Out, Source> =
    gives_floats<Source> && (std::same_as<Out, float> ? std::same_as<Source, scalar_of<float>>
                                                      : std::same_as<Out, std::int32_t> || std::is_class_v<Out>);

template <class Function, class Out, std::size_t... Position, class... Sources, std::size_t Count>
  requires has_simd_form<Function, Out, Sources...>
void run_on_cpu(
    const strided_kernel<map_body<Function, Out, std::index_sequence<Position...>, Sources...>, Count>& work) {
  const float_map erased{
      float_loop_for<Function, Out>(), work.body.out, sizeof(Out), {source_in<Position>(work.body)...}};
  for_each_run(work.walk.sizes, work.walk.strides.data(), Count, 1, &erased, visit_floats);
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/float_map.ipp>
#endif
