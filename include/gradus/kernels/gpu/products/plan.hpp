#pragma once

// Which kernels multiply by a layer's weights: ours for few rows and for experts, and else cuBLAS.

#include <algorithm>
#include <concepts>
#include <cstdint>

#include <gradus/kernels/gpu/fusion/affine.hpp>
#include <gradus/kernels/gpu/launch.hpp>
#include <gradus/kernels/gpu/products/expansion.hpp>
#include <gradus/kernels/gpu/products/few_rows.hpp>
#include <gradus/kernels/gpu/tasks.hpp>
#include <gradus/kernels/portable/layers/experts.hpp>
#include <gradus/kernels/portable/tensor/matmul.hpp>

namespace gradus::detail {

/// Calls `visit` with the matrix in its own type, for weights that are not in MXFP4.
template <class Visitor>
void with_gpu_matrix(const packed_weights& weights, const Visitor& visit) {
  switch (weights.format) {
    case weight_format::q8: return visit(weights.as<q8_block>());
    case weight_format::q6: return visit(weights.as<q6_block>());
    case weight_format::q4: return visit(weights.as<q4_block>());
    default: return with_plain_element(weights.format, [&]<class T>() { visit(as_row_major<T>(weights)); });
  }
}

/// Points `rows` at what the reader of a matrix needs, and gives the memory for that, if any was taken.
template <class Matrix>
storage prepare_rows(device_id gpu, product_rows& rows, const Matrix& matrix, bool rounds) {
  const index_t padded = round_up(matrix.inputs, matrix_reader<Matrix>::depth);
  if (!rounds && padded == matrix.inputs && reinterpret_cast<std::uintptr_t>(rows.x) % 16 == 0) return {};
  const index_t count = rows.count / rows.repeats;
  storage copy = storage_for<float>(gpu, count * padded);
  affine_kernel copying{count, matrix.inputs, copy.data(), padded, {rows.x, rows.stride, 1}};
  copying.rounds = rounds;
  launch_on_gpu(gpu, copying);
  launch_on_gpu(gpu, affine_kernel{count, padded - matrix.inputs, copy.data<float>() + matrix.inputs, padded, {}});
  rows.x = copy.data<float>();
  rows.stride = padded;
  return copy;
}

template <int Bits>
storage prepare_rows(device_id gpu, product_rows& rows, const packed_matrix<integer_block<Bits>>& matrix,
                     bool /*rounds*/) {
  turn_inputs_kernel turning{rows, matrix.inputs, matrix.block_count() * index_t{sizeof *matrix.blocks}, nullptr};
  storage turned = storage_for<float>(gpu, rows.count * turning.padded_inputs());
  rows.x = turning.out = turned.data<float>();
  rows.stride = turning.padded_inputs();
  rows.repeats = 1;
  launch_on_gpu(gpu, turning);
  return turned;
}

template <class Matrix>
void multiply_few_rows(device_id gpu, few_rows_task task, const Matrix& matrix, activation_format activations,
                       index_t experts = 1) {
  constexpr int tile = tile_by_expert_kernel::tile;
  const storage prepared = prepare_rows(gpu, task.rows, matrix, activations == activation_format::bf16);
  task.tiles = task.rows.count;
  if (task.rows.count <= experts) return launch_on_gpu(gpu, few_rows_kernel<Matrix, 1>{task});

  task.tiles = divide_up(task.rows.count, tile);
  storage order;
  if (task.rows.experts != nullptr) {
    tile_by_expert_kernel sorting{{experts, task.rows.count}, task.rows.experts, nullptr};
    task.tiles = sorting.tiles();
    order = storage_for<std::int32_t>(gpu, task.tiles * tile);
    task.order = sorting.order = order.data<std::int32_t>();
    launch_on_gpu(gpu, sorting);
  }
  launch_on_gpu(gpu, few_rows_kernel<Matrix, tile>{task});
}

/// A projection's rows in the type of its weights, since cuBLAS wants one type for both. The sums are in float.
template <class T>
class blas_product {
 public:
  blas_product(device_id gpu, const gpu_projection& task) : gpu_(gpu), task_(task) {
    const index_t inputs = task.weights.inputs;
    if constexpr (!std::same_as<T, float>) rounded_ = storage_for<T>(gpu, task.rows * inputs);
    if constexpr (std::same_as<T, f16>) {
      scales_ = storage_for<float>(gpu, task.rows);
      launch_on_gpu(gpu, narrow_rows_kernel{task.rows, inputs, task.x, rounded_.data<f16>(), scales_.data<float>()});
    } else if constexpr (std::same_as<T, bf16>) {
      affine_kernel rounding{task.rows * inputs, 1, rounded_.data(), 1, {task.x, 1}};
      rounding.out_type = dtype::bf16;
      launch_on_gpu(gpu, rounding);
    }
  }

  /// Gives `count` outputs from `first` on. cuBLAS is fast only on rows of whole 16 bytes, so an odd vocabulary, like a
  /// part of the outputs, goes by way of a padded matrix.
  void multiply(const T* weights, index_t stride, index_t first, index_t count) const {
    const index_t outputs = task_.weights.outputs;
    const index_t columns = round_up(count, row_major_matrix<T>::alignment);
    const bool is_direct = count == outputs && columns == outputs;
    const storage padded = is_direct ? storage() : storage_for<float>(gpu_, task_.rows * columns);
    float* sums = is_direct ? task_.out : padded.data<float>();
    const T* x = std::same_as<T, float> ? reinterpret_cast<const T*>(task_.x) : rounded_.data<T>();
    launch_on_gpu(gpu_, matmul_kernel<T, float>{x, weights, sums, strided_walk<2>{}.merged(), task_.rows,
                                                task_.weights.inputs, columns, 1, stride});
    if (is_direct && task_.bias == nullptr && !std::same_as<T, f16>) return;
    affine_kernel finish{task_.rows, count, task_.out + first, outputs, {sums, columns, 1}};
    if (std::same_as<T, f16>) finish.factor = affine_operand{scales_.data<float>(), 1, 0};
    if (task_.bias != nullptr) finish.term = affine_operand{task_.bias + first, 0, 1};
    launch_on_gpu(gpu_, finish);
  }

 private:
  device_id gpu_;
  const gpu_projection& task_;
  storage rounded_, scales_;
};

template <class T>
void multiply_many_rows(device_id gpu, const gpu_projection& task, const row_major_matrix<T>& matrix) {
  blas_product<T>(gpu, task).multiply(matrix.blocks, matrix.stride(), 0, matrix.outputs);
}

/// Integer weights are expanded to f16 for the one product, at most 256 MB of them at a time.
template <class Block>
void multiply_many_rows(device_id gpu, const gpu_projection& task, const packed_matrix<Block>& matrix) {
  const blas_product<f16> product(gpu, task);
  expand_kernel<Block, f16> expansion{matrix, {}, nullptr};
  const index_t most =
      round_up(std::min(matrix.outputs, divide_up(index_t{1} << 27U, expansion.stride())), panel_width);
  const storage expanded = storage_for<f16>(gpu, most * expansion.stride());
  expansion.out = expanded.data<f16>();
  for (index_t first = 0; first < matrix.outputs; first += most) {
    const index_t count = std::min(most, matrix.outputs - first);
    expansion.chosen = output_choice{round_up(count, panel_width), first};
    launch_on_gpu(gpu, expansion);
    product.multiply(expansion.out, expansion.stride(), first, count);
  }
}

inline void plan(device_id gpu, const gpu_projection& task) {
  const packed_weights& weights = task.weights;
  with_gpu_matrix(weights, [&]<class Matrix>(const Matrix& matrix) {
    // Expanding integers moves about as many bytes as eight more tiles of rows would read.
    const index_t few = is_plain(weights.format) ? 4 : 32;
    if (task.rows > few && weights.inputs > 0) return multiply_many_rows(gpu, task, matrix);
    const product_rows rows{task.rows, task.x, weights.inputs, 1, weights.data};
    multiply_few_rows(gpu, {rows, weights.inputs, weights.outputs, task.bias, task.out}, matrix, weights.activations);
  });
}

inline void plan(device_id gpu, const gpu_experts& task) {
  const expert_task& work = task.work;
  const product_rows rows{work.slots, work.x, work.inputs, work.slots_per_row, nullptr, work.matrices, work.ids};
  const auto multiply = [&](const auto& matrix) {
    multiply_few_rows(gpu, {rows, work.inputs, work.outputs, work.bias, work.out}, matrix, work.activations,
                      work.experts);
  };
  task.any.is_mxfp4 ? multiply(task.any.as<mxfp4_block>()) : with_gpu_matrix(task.any, multiply);
}

template <class T>
void look_up(device_id gpu, const row_major_matrix<T>& table, const output_choice& chosen, float* out) {
  launch_on_gpu(gpu, table_kernel<T>{table, chosen, out});
}

template <class Block>
void look_up(device_id gpu, const packed_matrix<Block>& table, const output_choice& chosen, float* out) {
  expand_kernel<Block, float> expansion{table, chosen, out};
  if (expansion.stride() == table.inputs) return launch_on_gpu(gpu, expansion);
  const storage padded = storage_for<float>(gpu, chosen.count * expansion.stride());
  expansion.out = padded.data<float>();
  launch_on_gpu(gpu, expansion);
  launch_on_gpu(gpu,
                affine_kernel{chosen.count, table.inputs, out, table.inputs, {expansion.out, expansion.stride(), 1}});
}

inline void plan(device_id gpu, const gpu_lookup& task) {
  const output_choice chosen{task.count, 0, task.ids, fault_of(gpu)};
  with_gpu_matrix(task.table, [&](const auto& table) { look_up(gpu, table, chosen, task.out); });
}

}  // namespace gradus::detail
