#pragma once

// The pointwise work between a layer's products: residual sums, scales, biases, copies and rounding.

#include <algorithm>
#include <optional>

#include <gradus/kernels/gpu/fusion/cells.hpp>
#include <gradus/kernels/portable/tensor/any_map.hpp>

namespace gradus::detail {

/// A matrix, or a scalar if `data` is null.
struct affine_operand {
  const float* data = nullptr;
  index_t row_stride = 0, column_stride = 0;
  float scalar = 0;

  [[nodiscard]] GRADUS_PORTABLE float at(index_t row, index_t i) const {
    return data != nullptr ? data[row * row_stride + i * column_stride] : scalar;
  }

  [[nodiscard]] row_memory memory(index_t length) const {
    return reads(data, row_stride, (length - 1) * column_stride + 1);
  }
};

/// out = x * factor + term. The defaults change no bit of x, not even the sign of a zero.
struct affine_kernel {
  index_t rows, length;
  void* out;
  index_t out_stride;
  affine_operand x;
  affine_operand factor{.scalar = 1};
  affine_operand term{.scalar = -0.0F};
  dtype out_type = dtype::f32;  ///< Or bf16.
  bool rounds = false;          ///< To bf16, though the result is held as floats.

  [[nodiscard]] index_t size() const { return rows * length; }
};

inline footprint footprint_of(const affine_kernel& work) {
  const index_t size = size_in_bytes(work.out_type);
  return {work.rows,
          work.length,
          {writes(static_cast<std::byte*>(work.out), work.out_stride * size, work.length * size),
           work.x.memory(work.length), work.factor.memory(work.length), work.term.memory(work.length)}};
}

template <class ThreadBlock>
GRADUS_PORTABLE void run_rows(ThreadBlock /*block*/, const affine_kernel& work, row_range rows) {
  for_each_cell<ThreadBlock>(
      rows, work.length,
      [&](index_t row, index_t i) { return work.x.at(row, i) * work.factor.at(row, i) + work.term.at(row, i); },
      [&](index_t row, index_t i, float value) {
        if (work.out_type == dtype::f32) {
          static_cast<float*>(work.out)[row * work.out_stride + i] = work.rounds ? float{bf16(value)} : value;
        } else {
          static_cast<bf16*>(work.out)[row * work.out_stride + i] = bf16(value);
        }
      });
}

/// The same work, if it is a copy, a sum or a product of floats in one or two dimensions. In one, each is a row.
inline std::optional<affine_kernel> as_affine(const any_map_kernel<float>& work) {
  constexpr index_t longest_row = index_t{1} << 16U;
  const extents& sizes = work.walk.sizes;
  const auto& strides = work.walk.strides;
  const bool is_flat = sizes.rank() == 1;
  const bool has_short_rows = sizes.rank() == 2 && sizes[1] <= longest_row && strides[0][1] == 1;
  const auto is_forward = [](const extents& each) { return *std::min_element(each.begin(), each.end()) >= 0; };
  if (work.mask != nullptr || work.a.type != dtype::f32 || work.b.type != dtype::f32 ||
      (work.out_type != dtype::f32 && work.out_type != dtype::bf16) || (!is_flat && !has_short_rows) ||
      !std::all_of(strides.begin(), strides.end(), is_forward))
    return std::nullopt;

  const auto operand = [&](const any_operand<float>& from, const extents& steps) {
    return affine_operand{static_cast<const float*>(from.data), steps[0], is_flat ? 0 : steps[1], from.scalar};
  };
  affine_kernel same{sizes[0], is_flat ? 1 : sizes[1], work.out, strides[0][0], operand(work.a, strides[1])};
  same.out_type = work.out_type;
  if (work.function == functions::all::position<functions::add>) {
    same.term = operand(work.b, strides[2]);
  } else if (work.function == functions::all::position<functions::multiply>) {
    same.factor = operand(work.b, strides[2]);
  } else if (work.function != functions::all::position<functions::identity>) {
    return std::nullopt;
  }
  return same;
}

}  // namespace gradus::detail
