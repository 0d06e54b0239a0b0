#pragma once

// A product with few rows for each matrix is bound by reading the weights, so it needs no tensor cores, and takes any
// layout as it lies. A block of threads has 16 outputs for a tile of rows that meet one matrix.

#include <array>
#include <cstdint>

#include <gradus/kernels/gpu/products/inputs.hpp>
#include <gradus/kernels/gpu/products/readers.hpp>

namespace gradus::detail {

/// out = rows * weightsᵀ + bias. Each row of `x` is aligned, and filled up with zeros to whole steps of the reader.
struct few_rows_task {
  product_rows rows;
  index_t inputs, outputs;
  const float* bias;  ///< Null, or [expert][output].
  float* out;
  index_t tiles = 0;
  const std::int32_t* order = nullptr;  ///< The row at each place of each tile, or -1. By default they come in order.
};

template <class Matrix, int Rows>
struct few_rows_kernel : few_rows_task {
  static constexpr int threads = 256;
  static constexpr int resident_blocks = Rows == 1 ? 3 : 2;

  /// Blocks that run at the same time then read the same weights, and all but one find them in the cache.
  [[nodiscard]] index_t size() const { return tiles * divide_up(outputs, panel_width); }

  [[nodiscard]] GRADUS_PORTABLE index_t row_at(index_t tile, int place) const {
    const index_t i = tile * Rows + place;
    return order != nullptr ? order[i] : i < rows.count ? i : -1;
  }
};

template <class ThreadBlock, class Matrix, int Rows>
GRADUS_PORTABLE void run_in_block(ThreadBlock /*block*/, const few_rows_kernel<Matrix, Rows>& work, index_t item) {
  using reader = matrix_reader<Matrix>;
  constexpr int quarters = panel_width / 4;
  constexpr int slices = ThreadBlock::size / quarters;
  const index_t tile = item % work.tiles;
  const index_t first_output = item / work.tiles * panel_width;
  const index_t first_row = work.row_at(tile, 0);
  if (first_row < 0) return;

  std::array<const float*, Rows> x;
  for (int i = 0; i < Rows; ++i) x[i] = work.rows.values(work.row_at(tile, i) < 0 ? first_row : work.row_at(tile, i));
  const auto rank = static_cast<int>(ThreadBlock::rank());
  const int quarter = reader::neighbours_share_outputs ? rank / slices : rank % quarters;
  const int slice = reader::neighbours_share_outputs ? rank % slices : rank / quarters;
  const Matrix matrix{reinterpret_cast<decltype(Matrix::blocks)>(work.rows.matrix(first_row)), work.inputs,
                      work.outputs};
  const reader weights(matrix, first_output + index_t{4} * quarter);

  std::array<std::array<float, 4>, Rows> sums{};
  const auto steps = static_cast<int>(divide_up(work.inputs, reader::depth));
  GRADUS_ROLLED
  for (int step = slice; step < steps; step += slices) {
    weights.read(step, [&](int input, const weight_square& square) {
      GRADUS_UNROLLED()
      for (int row = 0; row < Rows; ++row) {
        const std::array<float, 4> values = load_wide<4>(x[row] + index_t{step} * reader::depth + input);
        for (int i = 0; i < 16; ++i) sums[row][i / 4] += square[i / 4][i % 4] * values[i % 4];
      }
    });
  }

  // The odd length keeps the threads in different banks.
  auto& parts = ThreadBlock::template shared<std::array<std::array<float, Rows * panel_width + 1>, slices>>();
  for (int i = 0; i < 4 * Rows; ++i) parts[slice][i / 4 * panel_width + 4 * quarter + i % 4] = sums[i / 4][i % 4];
  ThreadBlock::wait();
  const index_t output = first_output + rank % panel_width;
  if (const index_t row = rank < Rows * panel_width ? work.row_at(tile, rank / panel_width) : -1;
      row >= 0 && output < work.outputs) {
    float sum = work.bias != nullptr ? work.bias[work.rows.expert(row) * work.outputs + output] : 0;
    for (const auto& part : parts) sum += part[rank];
    work.out[row * work.outputs + output] = sum;
  }
  ThreadBlock::wait();
}

/// Sorts rows into tiles, each of one expert. Its items are the experts, and `length` is the number of rows. An expert
/// begins at a tile that leaves room for those before it however their rows fall, so none needs another's count.
struct tile_by_expert_kernel : row_kernel<tile_by_expert_kernel> {
  static constexpr int tile = 4;

  const std::int32_t* experts;
  std::int32_t* order;

  [[nodiscard]] index_t tiles() const { return length / tile + rows; }

  template <class Loops>
  GRADUS_PORTABLE void run(index_t expert) const {
    const auto start_of = [&](index_t id) {
      const auto is_earlier = [=, this](index_t row) { return index_t{experts[row] < id ? 1 : 0}; };
      return (Loops::fold(length, index_t{0}, functions::add{}, is_earlier) / tile + id) * tile;
    };
    const index_t begin = start_of(expert);
    Loops::each(start_of(expert + 1) - begin, [&](index_t i) { order[begin + i] = -1; });
    Loops::running_sums(
        length, [&](index_t row) { return index_t{experts[row] == expert ? 1 : 0}; },
        [&](index_t row, index_t so_far) {
          if (experts[row] == expert) order[begin + so_far - 1] = static_cast<std::int32_t>(row);
        });
  }
};

}  // namespace gradus::detail
