#pragma once

// From weights as they are held to plain rows: for an embedding, or for a product with many rows.

#include <array>
#include <cstdint>

#include <gradus/kernels/gpu/wide.hpp>
#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/runtime/fault.hpp>

namespace gradus::detail {

/// Which outputs' weights are wanted: those that `ids` name, or else some in order.
struct output_choice {
  index_t count;
  index_t first = 0;
  const std::int32_t* ids = nullptr;
  fault* faults = nullptr;

  /// -1 for an id that does not exist.
  [[nodiscard]] GRADUS_PORTABLE index_t at(index_t i, index_t outputs) const {
    if (ids == nullptr) return first + i;
    if (ids[i] >= 0 && ids[i] < outputs) return ids[i];
    faults->record(fault::bad_index, "embedding", ids[i], outputs);
    return -1;
  }
};

template <class T>
struct table_kernel {
  row_major_matrix<T> table;
  output_choice chosen;
  float* out;

  [[nodiscard]] index_t size() const { return chosen.count * table.inputs; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    const index_t id = chosen.at(item / table.inputs, table.outputs);
    out[item] = id >= 0 ? static_cast<float>(table.blocks[id * table.stride() + item % table.inputs]) : 0;
  }
};

/// Gives rows of whole blocks. A thread turns one block of one output back, and its neighbours have the next outputs.
template <class Block, class Out>
struct expand_kernel {
  packed_matrix<Block> matrix;
  output_choice chosen;
  Out* out;

  [[nodiscard]] index_t size() const { return chosen.count * matrix.blocks_per_panel(); }
  [[nodiscard]] GRADUS_PORTABLE index_t stride() const { return matrix.blocks_per_panel() * Block::depth; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    constexpr int run = 8;
    const index_t row = item % chosen.count;
    const index_t first = item / chosen.count * Block::depth;
    const index_t id = chosen.at(row, matrix.outputs);
    const index_t output = id < 0 ? 0 : id;
    const std::array<float, Block::depth> weights =
        matrix.blocks[matrix.first_block(output / panel_width) + item / chosen.count].weights_of(output % panel_width);
    GRADUS_UNROLLED()
    for (int i = 0; i < Block::depth; i += run) {
      const std::array<float, run> factors = load_wide<run>(matrix.factors() + first + i);
      std::array<Out, run> values;
      for (int k = 0; k < run; ++k) values[k] = Out(id < 0 ? 0 : weights[i + k] * factors[k]);
      store_wide(out + row * stride() + first + i, values);
    }
  }
};

}  // namespace gradus::detail
