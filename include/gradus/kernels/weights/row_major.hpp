#pragma once

// A GPU holds weights as a row-major matrix [outputs, inputs], which is what cuBLAS reads, and not in panels.

#include <optional>
#include <span>

#include <gradus/kernels/map.hpp>
#include <gradus/kernels/portable/layers/row_major.hpp>
#include <gradus/kernels/portable/tensor/matmul.hpp>
#include <gradus/kernels/weights/packing.hpp>

namespace gradus::detail {

template <class Visitor>
void with_plain_element(weight_format format, const Visitor& visit) {
  if (format == weight_format::f32) return visit.template operator()<float>();
  if (format == weight_format::f16) return visit.template operator()<f16>();
  if (format == weight_format::bf16) return visit.template operator()<bf16>();
  fail(failure_code::unsupported, "weights: a GPU holds f32, f16 or bf16; q8, q6 and q4 are for cpu and emulated");
}

/// Host matrices [outputs, inputs], joined along their outputs, in the layout that the device works with.
packed_weights weights_on(device_id device, std::span<const array> parts, weight_format format,
                          std::optional<row_reader> read = {}, std::span<const float> smoothing = {});

/// The same for one matrix.
packed_weights weights_on(device_id device, const array& matrix, weight_format format, activation_format activations);

/// Replaces each element of a contiguous matrix by function(element, operand), where the operand has the given strides.
template <class Function, class Device>
void combine_with(const array& matrix, const float* operand, const extents& strides) {
  map_into<Function, float, Device>(matrix, input_for<float>(matrix, matrix),
                                    map_input<elements_of<float>>{{operand}, strides});
}

/// result = x * weightsᵀ + bias, for contiguous arrays. cuBLAS wants both operands in one type, so `x` is rounded to
/// that of the weights; the sums are in float.
template <class Device>
void project_plain(const array& x, const packed_weights& weights, const float* bias, const array& result) {
  const index_t rows = result.count() / weights.outputs;
  const array out = reshaped<float, Device>(result, {rows, weights.outputs});
  with_plain_element(weights.format, [&]<class T>() {
    const array rounded = std::same_as<T, float> ? x : allocate(dtype_of<T>, Device::id, x.sizes);
    const auto multiply = [&] {
      launch<Device>(matmul_kernel<T, float>{rounded.as<T>(), weights.memory.data<T>(), out.as<float>(),
                                             strided_walk<2>{}.merged(), rows, weights.inputs, weights.outputs, 1,
                                             weights.inputs});
    };
    if constexpr (std::same_as<T, f16>) {
      const storage scales = storage_for<float>(Device::id, rows);
      launch<Device>(narrow_rows_kernel{{rows, weights.inputs}, x.as<float>(), rounded.as<T>(), scales.data<float>()});
      multiply();
      combine_with<functions::multiply, Device>(out, scales.data<float>(), {1, 0});
    } else {
      if constexpr (std::same_as<T, bf16>)
        map_into<functions::identity, T, Device>(rounded, input_for<float>(rounded, x));
      multiply();
    }
  });
  if (bias != nullptr) combine_with<functions::add, Device>(out, bias, {0, 1});
}

template <class Device>
void look_up_plain(const packed_weights& weights, const std::int32_t* ids, index_t count, float* out) {
  with_plain_element(weights.format, [&]<class T>() {
    launch<Device>(table_kernel<T>{weights.memory.data<T>(), weights.outputs, weights.inputs, ids, count, out,
                                   fault_of(Device::id)});
  });
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/weights/row_major.ipp>
#endif
