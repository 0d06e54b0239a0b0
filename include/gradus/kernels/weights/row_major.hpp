#pragma once

// A GPU holds floating-point weights as a row-major matrix [outputs, inputs], which is what cuBLAS reads. Integers and
// MXFP4 lie in panels there too.

#include <optional>
#include <span>

#include <gradus/kernels/weights/packing.hpp>

namespace gradus::detail {

/// Zeros fill its rows up to whole loads, and their number up to whole panels.
template <class T>
struct row_major_matrix {
  static constexpr int alignment = 8;

  const T* blocks;
  index_t inputs;
  index_t outputs;

  [[nodiscard]] GRADUS_PORTABLE index_t stride() const { return round_up(inputs, alignment); }
};

template <class T>
row_major_matrix<T> as_row_major(const packed_weights& weights) {
  return {reinterpret_cast<const T*>(weights.data), weights.inputs, weights.outputs};
}

inline bool is_plain(weight_format format) {
  return format == weight_format::f32 || format == weight_format::f16 || format == weight_format::bf16;
}

template <class Visitor>
void with_plain_element(weight_format format, const Visitor& visit) {
  if (format == weight_format::f16) return visit.template operator()<f16>();
  if (format == weight_format::bf16) return visit.template operator()<bf16>();
  visit.template operator()<float>();
}

/// Host matrices [outputs, inputs], joined along their outputs, in the layout that the device works with.
packed_weights weights_on(device_id device, std::span<const array> parts, weight_format format,
                          std::optional<row_reader> read = {}, std::span<const float> importance = {});

/// The same for one matrix.
packed_weights weights_on(device_id device, const array& matrix, weight_format format, activation_format activations);

/// The same for panels on the host.
packed_weights weights_on(device_id device, packed_weights panels);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/weights/row_major.ipp>
#endif
