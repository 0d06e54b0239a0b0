#pragma once

// Packs weights into panels, on the host, straight from wherever they lie.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/runtime/array.hpp>
#include <gradus/runtime/task_reference.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus::detail {

/// Calls `visit.template operator()<Block>()` for a format other than `stored`.
template <class Visitor>
void with_block_type(weight_format format, const Visitor& visit) {
  switch (format) {
    case weight_format::f16: return visit.template operator()<f16_block>();
    case weight_format::bf16: return visit.template operator()<bf16_block>();
    case weight_format::q8: return visit.template operator()<q8_block>();
    case weight_format::q6: return visit.template operator()<q6_block>();
    case weight_format::q4: return visit.template operator()<q4_block>();
    default: return visit.template operator()<f32_block>();
  }
}

/// The sum of the squares of each input of a matrix, over the rows that it has multiplied. For one thread.
struct input_powers {
  explicit input_powers(index_t inputs);
  void add(const float* x, index_t count);

  std::vector<double> sums;
  index_t rows = 0;
};

struct packed_weights {
  storage memory;
  const std::byte* data = nullptr;
  weight_format format = weight_format::f32;
  index_t inputs = 0;
  index_t outputs = 0;
  index_t bytes = 0;
  bool is_mxfp4 = false;  ///< Then `format` means nothing, and they lie in panels on every device.
  activation_format activations = activation_format::f32;
  bool refines = false;                  ///< See `linear_kernel`.
  std::shared_ptr<input_powers> seen{};  ///< Set only while a model is calibrated, on `cpu`.

  template <class Block>
  [[nodiscard]] packed_matrix<Block> as() const {
    return {reinterpret_cast<const Block*>(data), inputs, outputs};
  }
};

weight_format format_for(std::span<const array> parts, weight_format wanted);

/// The format in which weights are held for such activations.
weight_format format_for(activation_format activations, weight_format wanted);

/// For matrices that are still in a file, and have no data: copies `count` rows of one part, from row `first` on.
/// Several threads call it at once.
using row_reader = task_reference<std::size_t /*part*/, index_t /*first*/, index_t /*count*/, std::byte* /*out*/>;

/// Packs host matrices [outputs, inputs] as if they were one, joined along their outputs. `importance`, which may
/// be empty, is the mean square of each input's activations, up to a factor. Integers are rounded to suit it.
packed_weights pack(std::span<const array> parts, weight_format format, std::optional<row_reader> read = {},
                    std::span<const float> importance = {});

/// Converts a contiguous host array of any floating-point dtype, whose elements need not be aligned.
void widen_into(const array& source, float* out);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/weights/packing.ipp>
#endif
