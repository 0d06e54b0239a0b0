#pragma once

// The kernels that NVIDIA's libraries run: products through cuBLAS, and sorting through CUB.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_segmented_radix_sort.cuh>

#include <gradus/kernels/gpu/products/gemm.hpp>
#include <gradus/kernels/portable/tensor/sort.hpp>
#include <gradus/runtime/cuda/queue.hpp>

namespace gradus::detail {

template <class T>
inline constexpr cudaDataType blas_type = std::same_as<T, f16>     ? CUDA_R_16F
                                          : std::same_as<T, bf16>  ? CUDA_R_16BF
                                          : std::same_as<T, float> ? CUDA_R_32F
                                                                   : CUDA_R_64F;

/// Says whether cuBLAS could.
template <class T, class Out>
  requires may_be_among<T, elements::floating_point>
bool run_in_cublas(cuda_queue& queue, const matmul_kernel<T, Out>& work) {
  return as_gemm_calls(work, [&](const gemm_call<T, Out>& call) {
    // The two factors have the type in which the sums are taken.
    const arithmetic_t<T> one = 1;
    const arithmetic_t<T> zero = 0;
    constexpr cublasComputeType_t sums = std::same_as<T, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    const cublasOperation_t a_form = call.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
    if (call.count == 1) {
      queue.check_retrying("cublasGemmEx", [&] {
        return cublasGemmEx(queue.blas(), a_form, CUBLAS_OP_N, call.m, call.n, call.k, &one, call.a, blas_type<T>,
                            call.lda, call.b, blas_type<T>, call.k, &zero, call.c, blas_type<Out>, call.m, sums,
                            CUBLAS_GEMM_DEFAULT);
      });
      return;
    }
    queue.check_retrying("cublasGemmStridedBatchedEx", [&] {
      return cublasGemmStridedBatchedEx(queue.blas(), a_form, CUBLAS_OP_N, call.m, call.n, call.k, &one, call.a,
                                        blas_type<T>, call.lda, call.a_stride, call.b, blas_type<T>, call.k,
                                        call.b_stride, &zero, call.c, blas_type<Out>, call.m, index_t{call.m} * call.n,
                                        call.count, sums, CUBLAS_GEMM_DEFAULT);
    });
  });
}

/// Numbers the elements of each row.
struct positions_kernel {
  index_t count, length;
  std::int32_t* out;

  [[nodiscard]] index_t size() const { return count; }
  GRADUS_PORTABLE void operator()(index_t item) const { out[item] = static_cast<std::int32_t>(item % length); }
};

struct row_start {
  int length;

  GRADUS_PORTABLE int operator()(int row) const { return row * length; }
};

/// `order` holds the positions already.
template <class Key>
void sort_in_cub(cuda_queue& queue, const sort_rows_kernel<Key>& work) {
  const index_t most_rows = std::numeric_limits<int>::max() / work.length;  // CUB counts in int.
  const auto starts =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), row_start{static_cast<int>(work.length)});
  for (index_t row = 0; row < work.rows; row += most_rows) {
    const index_t first = row * work.length;
    const index_t rows = std::min(most_rows, work.rows - row);
    cub::DoubleBuffer<Key> keys(work.keys + first, work.spare_keys + first);
    cub::DoubleBuffer<std::int32_t> order(work.order + first, work.spare_order + first);
    std::size_t room = queue.workspace().size();
    queue.check("cub::DeviceSegmentedRadixSort",
                cub::DeviceSegmentedRadixSort::SortPairs(queue.workspace().data(), room, keys, order,
                                                         static_cast<int>(rows * work.length), static_cast<int>(rows),
                                                         starts, starts + 1, 0, 8 * sizeof(Key), queue.stream()));
    if (order.Current() != work.order + first) {
      queue.copy(work.order + first, order.Current(),
                 static_cast<std::size_t>(rows * work.length) * sizeof(std::int32_t));
    }
  }
}

template <class Kernel>
concept in_cublas = requires(cuda_queue& queue, const Kernel& work) { run_in_cublas(queue, work); };

template <class Kernel>
concept in_cub = requires(cuda_queue& queue, const Kernel& work) { sort_in_cub(queue, work); };

}  // namespace gradus::detail
