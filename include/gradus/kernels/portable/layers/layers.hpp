#pragma once

// The small kernels of a transformer. Each takes float rows that are contiguous within themselves.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/weights/panels.hpp>
#include <gradus/runtime/device_state.hpp>

namespace gradus {

/// The function inside a feed-forward layer.
enum class activation {
  relu,       ///< The greater of x and 0.
  gelu,       ///< The exact form, with erf.
  gelu_tanh,  ///< The approximation that GPT-2 and Flan-T5 use.
  silu,       ///< x times its sigmoid.
};

namespace detail {

struct strided_rows {
  const float* data;
  index_t stride;

  GRADUS_PORTABLE const float* operator[](index_t row) const { return data + row * stride; }
};

/// Layer norm, or RMS norm if the rows are not centred. `bias` may be null.
struct norm_kernel {
  index_t rows, length;
  strided_rows x;
  const float* weight;
  const float* bias;
  float* out;
  float epsilon;
  bool centre;

  [[nodiscard]] index_t size() const { return rows; }

  GRADUS_PORTABLE void operator()(index_t row) const {
    const float* in = x[row];
    const auto count = static_cast<float>(length);
    float mean = 0;
    float variance = 0;
    for (index_t i = 0; centre && i < length; ++i) mean += in[i] / count;
    for (index_t i = 0; i < length; ++i) variance += (in[i] - mean) * (in[i] - mean) / count;
    const float scale = 1 / std::sqrt(variance + epsilon);
    for (index_t i = 0; i < length; ++i) {
      out[row * length + i] = (in[i] - mean) * scale * weight[i] + (bias != nullptr ? bias[i] : 0);
    }
  }
};

/// function(x), times `factor` unless its data is null.
struct activation_kernel {
  index_t rows, length;
  strided_rows x;
  strided_rows factor;
  float* out;
  activation function;

  [[nodiscard]] index_t size() const { return rows * length; }

  GRADUS_PORTABLE void operator()(index_t item) const { out[item] = value_at(item / length, item % length); }

  [[nodiscard]] GRADUS_PORTABLE float value_at(index_t row, index_t i) const {
    return x[row][i] * gate(x[row][i]) * (factor.data != nullptr ? factor[row][i] : 1);
  }

 private:
  [[nodiscard]] GRADUS_PORTABLE float gate(float value) const {
    switch (function) {
      case activation::relu: return value > 0 ? 1 : 0;
      case activation::gelu: return (1 + std::erf(value * 0.707106781F)) / 2;
      case activation::gelu_tanh:
        return (1 + std::tanh(0.797884561F * (value + 0.044715F * value * value * value))) / 2;
      default: return 1 / (1 + std::exp(-value));
    }
  }
};

/// Turns features i and i + half of each head by their token's angle. Features past 2 * half stay as they are.
struct rotate_kernel {
  index_t tokens, heads, head_size, half;
  strided_rows x;
  const float* cosines;
  const float* sines;
  float* out;

  [[nodiscard]] index_t size() const { return tokens * heads; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t token = item / heads;
    const float* in = x[token] + item % heads * head_size;
    float* turned = out + item * head_size;
    for (index_t i = 0; i < half; ++i) {
      const float first = in[i];
      const float second = in[half + i];
      const float cosine = cosines[token * half + i];
      const float sine = sines[token * half + i];
      turned[i] = first * cosine - second * sine;
      turned[half + i] = second * cosine + first * sine;
    }
    for (index_t i = 2 * half; i < head_size; ++i) turned[i] = in[i];
  }
};

/// Reads the weights of one output for each id, so that an embedding and its tied head are one packed matrix.
template <class Block>
struct lookup_kernel {
  packed_matrix<Block> table;
  const std::int32_t* ids;
  index_t count;
  float* out;
  fault* faults;

  [[nodiscard]] index_t size() const { return count; }
  [[nodiscard]] index_t cost() const { return 16 * table.inputs; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const bool exists = ids[item] >= 0 && ids[item] < table.outputs;
    if (!exists) faults->record(fault::bad_index, "embedding", ids[item], table.outputs);
    float* row = out + item * table.inputs;
    if (exists) return table.for_each_weight(ids[item], [row](index_t input, float weight) { row[input] = weight; });
    for (index_t i = 0; i < table.inputs; ++i) row[i] = 0;
  }
};

}  // namespace detail
}  // namespace gradus
