// cuBLAS's products, by their definition, with its demands on sizes, types and captures.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include <cublas_v2.h>

#include <gradus/types/small_floats.hpp>

#include "device.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  bool has_multiplied = false;
};

namespace mock {
namespace {

template <class Body>
cublasStatus_t call(std::string_view function, const Body& body) {
  const auto mine = lock();
  const auto status = is_ruined() ? CUBLAS_STATUS_EXECUTION_FAILED : static_cast<cublasStatus_t>(injected(function));
  return status != CUBLAS_STATUS_SUCCESS ? status : body();
}

template <class Visitor>
void with_type(cudaDataType type, const Visitor& visit) {
  switch (type) {
    case CUDA_R_16F: return visit(gradus::f16{});
    case CUDA_R_16BF: return visit(gradus::bf16{});
    case CUDA_R_32F: return visit(float{});
    default: return visit(double{});
  }
}

/// Column-major, as it is stored.
struct matrices {
  const void* data;
  cudaDataType type;
  long long rows, columns, leading, stride;

  [[nodiscard]] std::size_t element() const { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2; }

  [[nodiscard]] bool is_aligned() const {
    return (reinterpret_cast<std::uintptr_t>(data) | leading * element() | stride * element()) % 16 == 0;
  }

  [[nodiscard]] bool is_valid(int count) const {
    return require(leading >= std::max(1LL, rows), "a leading dimension is at least the rows") &&
           require(memory::holds(data, ((count - 1) * stride + (columns - 1) * leading + rows) * element()),
                   "a matrix lies on the device");
  }

  /// One matrix, or its transpose, with no gaps.
  [[nodiscard]] std::vector<double> read(int index, bool transposed) const {
    std::vector<double> values(static_cast<std::size_t>(rows * columns));
    with_type(type, [&]<class T>(T) {
      for (long long j = 0; j < columns; ++j) {
        for (long long i = 0; i < rows; ++i)
          values[transposed ? i * columns + j : j * rows + i] =
              static_cast<const T*>(data)[index * stride + j * leading + i];
      }
    });
    return values;
  }
};

/// The rows of cuBLAS's table for real numbers with sums in 32 or 64 bits.
bool is_supported(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t sums) {
  if (a != b) return false;
  if (sums == CUBLAS_COMPUTE_64F) return a == CUDA_R_64F && c == CUDA_R_64F;
  return a != CUDA_R_64F && (c == a || c == CUDA_R_32F);
}

struct product {
  matrices a, b, c;
  bool transposes_a, transposes_b;
  int depth, count;
  double alpha, beta;

  void operator()() const {
    for (int index = 0; index < count; ++index) {
      const std::vector<double> rows = a.read(index, !transposes_a);
      const std::vector<double> columns = b.read(index, transposes_b);
      with_type(c.type, [&]<class T>(T) {
        for (long long j = 0; j < c.columns; ++j) {
          T* out = static_cast<T*>(const_cast<void*>(c.data)) + index * c.stride + j * c.leading;
          for (long long i = 0; i < c.rows; ++i) {
            const double* row = rows.data() + i * depth;
            const double sum = std::inner_product(row, row + depth, columns.data() + j * depth, 0.0);
            out[i] = T(alpha * sum + (beta != 0 ? beta * out[i] : 0));
          }
        }
      });
    }
  }
};

cublasStatus_t multiply(cublasHandle_t handle, const product& work, cublasComputeType_t sums) {
  if (!is_usable(handle->stream)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!require(is_supported(work.a.type, work.b.type, work.c.type, sums), "cuBLAS has that combination of types"))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (!require(work.c.rows > 0 && work.c.columns > 0 && work.depth > 0 && work.count > 0, "a product is not empty") ||
      !work.a.is_valid(work.count) || !work.b.is_valid(work.count) || !work.c.is_valid(work.count) ||
      !require(work.count == 1 || work.c.stride >= work.c.columns * work.c.leading, "the results do not overlap") ||
      !require(!is_capturing(handle->stream) || (handle->has_multiplied && handle->workspace != nullptr),
               "cuBLAS has nothing left to allocate in a capture"))
    return CUBLAS_STATUS_INVALID_VALUE;
  handle->has_multiplied = true;
  const bool is_aligned = work.a.is_aligned() && work.b.is_aligned() && work.c.is_aligned();
  enqueue(handle->stream, {event::product, "", 0, is_aligned}, [work, workspace = handle->workspace] {
    if (workspace != nullptr) std::memset(workspace, 0xFF, 4096);
    work();
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace
}  // namespace mock

using namespace mock;

const char* cublasGetStatusName(cublasStatus_t status) {
  const auto mine = lock();
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED" : last_violation();
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return call(__func__, [&] {
    *handle = new cublasContext;
    count_handles(1);
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return call(__func__, [&] {
    delete handle;
    count_handles(-1);
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return call(__func__, [&] {
    handle->stream = stream;
    handle->workspace = nullptr;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  return call(__func__, [&] {
    if (!require(memory::holds(workspace, bytes) && reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0,
                 "a workspace lies on the device, aligned to 256 bytes"))
      return CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = workspace;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return call(__func__, [] { return CUBLAS_STATUS_SUCCESS; });
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form,
                                          int m, int n, int k, const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t sums,
                                          cublasGemmAlgo_t /*algorithm*/) {
  return call(__func__, [&] {
    const auto factor = [&](const void* value) {
      return sums == CUBLAS_COMPUTE_64F ? *static_cast<const double*>(value) : *static_cast<const float*>(value);
    };
    const bool turns_a = a_form == CUBLAS_OP_T;
    const bool turns_b = b_form == CUBLAS_OP_T;
    return multiply(handle,
                    {{a, a_type, turns_a ? k : m, turns_a ? m : k, lda, a_stride},
                     {b, b_type, turns_b ? n : k, turns_b ? k : n, ldb, b_stride},
                     {c, c_type, m, n, ldc, c_stride},
                     turns_a,
                     turns_b,
                     k,
                     count,
                     factor(alpha),
                     factor(beta)},
                    sums);
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, int m, int n,
                            int k, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t sums, cublasGemmAlgo_t algorithm) {
  return call(__func__, [&] {
    return cublasGemmStridedBatchedEx(handle, a_form, b_form, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0,
                                      beta, c, c_type, ldc, 0, 1, sums, algorithm);
  });
}
