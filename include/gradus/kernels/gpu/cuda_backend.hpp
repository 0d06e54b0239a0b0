#pragma once

// How a kernel reaches the stream: through cuBLAS or CUB, as a block for each item, or as a thread for each item.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_segmented_radix_sort.cuh>

#include <gradus/kernels/gpu/cuda_block.hpp>
#include <gradus/kernels/gpu/gemm.hpp>
#include <gradus/kernels/gpu/kernel_list.hpp>
#include <gradus/runtime/cuda/queue.hpp>

namespace gradus::detail {

template <class T>
inline constexpr cudaDataType blas_type = std::same_as<T, f16>     ? CUDA_R_16F
                                          : std::same_as<T, bf16>  ? CUDA_R_16BF
                                          : std::same_as<T, float> ? CUDA_R_32F
                                                                   : CUDA_R_64F;

/// Numbers the elements of each row.
struct positions_kernel {
  index_t count, length;
  std::int32_t* out;

  [[nodiscard]] index_t size() const { return count; }
  __device__ void operator()(index_t item) const { out[item] = static_cast<std::int32_t>(item % length); }
};

struct row_start {
  int length;

  GRADUS_PORTABLE int operator()(int row) const { return row * length; }
};

class cuda_backend {
 public:
  static bool install() {
    open_gpu = [](int index) -> gpu_queue& { return cuda_queue::of(index); };
    gpu_kernels<cuda_backend>::install();
    return true;
  }

  template <class Kernel>
  static void run(device_id device, const Kernel& work) {
    cuda_queue& queue = cuda_queue::of(device.index);
    const cuda_queue::turn mine(queue);
    if (!run_in_cublas(queue, work)) run_items(queue, work);
  }

 private:
  static constexpr int small_block = 128;
  static constexpr int row_block = 512;                     ///< A row may be a vocabulary.
  static constexpr index_t most_blocks = index_t{1} << 20;  ///< Past this many, each does several items.

  /// Not `<<<...>>>`, whose only status is the thread's last error. That may be from a call of the program's own.
  template <class Kernel>
  static void start(cuda_queue& queue, void (*entry)(Kernel, index_t), index_t blocks, int threads,
                    const Kernel& work) {
    cudaLaunchConfig_t shape{};
    shape.gridDim = dim3(static_cast<unsigned>(std::min(blocks, most_blocks)));
    shape.blockDim = dim3(static_cast<unsigned>(threads));
    shape.stream = queue.stream();
    queue.check("a kernel's launch", cudaLaunchKernelEx(&shape, entry, work, work.size()));
  }

  template <class Kernel>
  static void run_items(cuda_queue& queue, const Kernel& work) {
    const index_t items = work.size();
    if constexpr (works_in<Kernel, cuda_block<small_block>>) {
      constexpr int size = std::derived_from<Kernel, row_kernel<Kernel>> ? row_block : small_block;
      start(queue, run_in_blocks<size, Kernel>, items, size, work);
    } else {
      start(queue, run_in_threads<Kernel>, divide_up(items, small_block), small_block, work);
    }
  }

  template <class Key>
  static void run_items(cuda_queue& queue, const sort_rows_kernel<Key>& work) {
    const index_t count = work.rows * work.length;
    if (count == 0) return;
    run_items(queue, positions_kernel{count, work.length, work.order});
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

  static bool run_in_cublas(cuda_queue& /*queue*/, const auto& /*work*/) { return false; }

  template <class T, class Out>
    requires may_be_among<T, elements::floating_point>
  static bool run_in_cublas(cuda_queue& queue, const matmul_kernel<T, Out>& work) {
    return as_gemm_calls(work, [&](const gemm_call<T, Out>& call) {
      // The two factors have the type in which the sums are taken.
      const arithmetic_t<T> one = 1;
      const arithmetic_t<T> zero = 0;
      constexpr cublasComputeType_t sums = std::same_as<T, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
      const cublasOperation_t a_form = call.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
      if (call.count == 1) {
        queue.check("cublasGemmEx", cublasGemmEx(queue.blas(), a_form, CUBLAS_OP_N, call.m, call.n, call.k, &one,
                                                 call.a, blas_type<T>, call.lda, call.b, blas_type<T>, call.k, &zero,
                                                 call.c, blas_type<Out>, call.m, sums, CUBLAS_GEMM_DEFAULT));
        return;
      }
      queue.check("cublasGemmStridedBatchedEx",
                  cublasGemmStridedBatchedEx(queue.blas(), a_form, CUBLAS_OP_N, call.m, call.n, call.k, &one, call.a,
                                             blas_type<T>, call.lda, call.a_stride, call.b, blas_type<T>, call.k,
                                             call.b_stride, &zero, call.c, blas_type<Out>, call.m,
                                             index_t{call.m} * call.n, call.count, sums, CUBLAS_GEMM_DEFAULT));
    });
  }
};

inline const bool cuda_is_installed = cuda_backend::install();

}  // namespace gradus::detail
