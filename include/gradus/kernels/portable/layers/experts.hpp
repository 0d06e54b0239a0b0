#pragma once

// A mixture of experts. Each token has a slot for each expert that it chooses, and the host never learns the choices.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <gradus/kernels/portable/layers/layers.hpp>
#include <gradus/kernels/weights/mxfp4.hpp>

namespace gradus::detail {

/// The best experts of each token, best first, with their softmax: over themselves, or over all.
struct route_kernel {
  index_t tokens, experts, chosen;
  strided_rows logits;
  bool among_chosen;
  std::int32_t* ids;
  float* weights;

  [[nodiscard]] index_t size() const { return tokens; }
  [[nodiscard]] index_t cost() const { return 2 * experts * chosen; }

  GRADUS_PORTABLE void operator()(index_t token) const {
    const float* row = logits[token];
    std::int32_t* best = ids + token * chosen;
    index_t count = 0;
    for (index_t expert = 0; expert < experts; ++expert) {
      index_t place = count < chosen ? count++ : chosen;
      for (; place > 0 && row[expert] > row[best[place - 1]]; --place) {
        if (place < chosen) best[place] = best[place - 1];
      }
      if (place < chosen) best[place] = static_cast<std::int32_t>(expert);
    }
    float total = 0;
    for (index_t i = 0; i < (among_chosen ? chosen : experts); ++i)
      total += std::exp(row[among_chosen ? best[i] : i] - row[best[0]]);
    for (index_t i = 0; i < chosen; ++i) weights[token * chosen + i] = std::exp(row[best[i]] - row[best[0]]) / total;
  }
};

/// What a product with each slot's own expert does apart from the form of the weights.
struct expert_task {
  index_t slots, slots_per_row;  ///< `x` has a row for each slot, or for each token.
  index_t experts, inputs, outputs;
  const float* x;
  const std::int32_t* ids;
  const std::byte* const* matrices;
  const float* bias;  ///< Null, or [expert][output].
  float* out;
  activation_format activations = activation_format::f32;
};

template <class Matrix>
struct expert_kernel : expert_task {
  [[nodiscard]] index_t size() const { return slots * outputs; }

  [[nodiscard]] GRADUS_PORTABLE Matrix matrix(index_t expert) const {
    return {reinterpret_cast<decltype(Matrix::blocks)>(matrices[expert]), inputs, outputs};
  }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t slot = item / outputs;
    const index_t output = item % outputs;
    out[item] = add_product(bias != nullptr ? bias[ids[slot] * outputs + output] : 0, x + slot / slots_per_row * inputs,
                            activations, matrix(ids[slot]), output);
  }
};

/// Each token's weighted sum of its slots, in their order.
struct mix_kernel {
  index_t tokens, chosen, length;
  const float* x;
  const float* weights;
  float* out;

  [[nodiscard]] index_t size() const { return tokens * length; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t first = item / length * chosen;
    float sum = 0;
    for (index_t slot = first; slot < first + chosen; ++slot) sum += weights[slot] * x[slot * length + item % length];
    out[item] = sum;
  }
};

}  // namespace gradus::detail
