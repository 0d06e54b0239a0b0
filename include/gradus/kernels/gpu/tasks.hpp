#pragma once

// The layers that a GPU does in several kernels, as `plan_on_gpu` takes them. Only its back end compiles the rest.

#include <cstdint>
#include <span>

#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

struct expert_task;
struct packed_weights;

/// out = x * weightsᵀ + bias, for contiguous x and out. `bias` may be null.
struct gpu_projection {
  const float* x;
  index_t rows;
  const packed_weights& weights;
  const float* bias;
  float* out;
};

/// The weights of one output for each id.
struct gpu_lookup {
  const packed_weights& table;
  const std::int32_t* ids;
  index_t count;
  float* out;
};

struct gpu_experts {
  const expert_task& work;
  const packed_weights& any;  ///< One expert's, for their format.
};

/// Many tokens of a packed batch that follow each other in one row.
struct prompt_piece {
  static constexpr index_t fewest_tokens = 64;

  index_t first_token, tokens;
  index_t row, first_position;
  index_t row_length = 0;  ///< In the cache that they attend to.
};

template <class T>
struct gpu_attention {
  attention_kernel<T> work;
  std::span<const prompt_piece> pieces;  ///< In order. They need not be known.
};

}  // namespace gradus::detail
