// The products and triangular solves of cuBLAS that gamhal calls, as plain loops. Scalars are on the host.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace {

using Index = std::int64_t;

/// op(X), for a column-major X.
template <class T>
struct Operand {
  T* data;
  Index leading;
  bool transposed = false;

  T& operator()(Index i, Index j) const { return transposed ? data[j + i * leading] : data[i + j * leading]; }
  [[nodiscard]] bool holds(Index rows, Index cols) const {
    return rows >= 0 && cols >= 0 && leading >= std::max<Index>(1, transposed ? cols : rows);
  }
};

template <class In, class T>
cublasStatus_t gemm(Index m, Index n, Index k, T alpha, Operand<const In> a, Operand<const In> b, T beta,
                    Operand<T> c) {
  if (!a.holds(m, k) || !b.holds(k, n) || !c.holds(m, n)) return CUBLAS_STATUS_INVALID_VALUE;
  std::vector<T> left_elements(static_cast<std::size_t>(m * k));
  std::vector<T> sums(static_cast<std::size_t>(m));
  const Operand<T> left{left_elements.data(), m};
  T* const sum = sums.data();
  for (Index l = 0; l < k; ++l) {
    for (Index i = 0; i < m; ++i) left(i, l) = static_cast<T>(a(i, l));
  }
  for (Index j = 0; j < n; ++j) {
    std::ranges::fill(sums, T{0});
    for (Index l = 0; l < k; ++l) {
      const auto factor = static_cast<T>(b(l, j));
      for (Index i = 0; i < m; ++i) sum[i] += left(i, l) * factor;
    }
    for (Index i = 0; i < m; ++i) c(i, j) = alpha * sum[i] + (beta == 0 ? 0 : beta * c(i, j));
  }
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t trsm(cublasSideMode_t side, cublasFillMode_t fill, cublasDiagType_t diagonal, Index m, Index n, T alpha,
                    Operand<const T> a, Operand<T> x) {
  if (side == CUBLAS_SIDE_RIGHT) {
    a.transposed = !a.transposed;
    x.transposed = true;
    std::swap(m, n);
  }
  if (!a.holds(m, m) || !x.holds(m, n)) return CUBLAS_STATUS_INVALID_VALUE;
  const bool forward = (fill == CUBLAS_FILL_MODE_LOWER) != a.transposed;
  const auto row = [&](Index step) { return forward ? step : m - 1 - step; };
  for (Index j = 0; j < n; ++j) {
    for (Index step = 0; step < m; ++step) {
      const Index i = row(step);
      T sum = 0;
      for (Index earlier = 0; earlier < step; ++earlier) sum += a(i, row(earlier)) * x(row(earlier), j);
      x(i, j) = (alpha * x(i, j) - sum) / (diagonal == CUBLAS_DIAG_UNIT ? 1 : a(i, i));
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)

/// All zeros, so that the real cuBLAS takes it for an uninitialized handle and refuses a call that is not emulated.
struct cublasContext {
  std::array<Index, 1024> zeros{};
};

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  static cublasContext only;
  *handle = &only;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, std::size_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, Index m,
                                             Index n, Index k, const void* alpha, const void* a, cudaDataType a_type,
                                             Index lda, long long a_stride, const void* b, cudaDataType b_type,
                                             Index ldb, long long b_stride, const void* beta, void* c,
                                             cudaDataType c_type, Index ldc, long long c_stride, Index batch,
                                             cublasComputeType_t compute, cublasGemmAlgo_t) {
  const auto run = [&]<class In, class T>(In, T) {
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (Index member = 0; member < batch; ++member) {
      status = gemm<In, T>(m, n, k, *static_cast<const T*>(alpha),
                           {static_cast<const In*>(a) + member * a_stride, lda, op_a != CUBLAS_OP_N},
                           {static_cast<const In*>(b) + member * b_stride, ldb, op_b != CUBLAS_OP_N},
                           *static_cast<const T*>(beta), {static_cast<T*>(c) + member * c_stride, ldc});
    }
    return status;
  };
  const auto are = [&](cudaDataType in, cudaDataType out) { return a_type == in && b_type == in && c_type == out; };
  const bool fp32 = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC;
  const bool fp64 = compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC;
  if (fp32 && are(CUDA_R_16F, CUDA_R_32F)) return run(__half{}, float{});
  if (fp32 && are(CUDA_R_16BF, CUDA_R_32F)) return run(__nv_bfloat16{}, float{});
  if (fp32 && are(CUDA_R_32F, CUDA_R_32F)) return run(float{}, float{});
  if (fp64 && are(CUDA_R_64F, CUDA_R_64F)) return run(double{}, double{});
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batch, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb,
                                       b_stride, beta, c, c_type, ldc, c_stride, batch, compute, algorithm);
}

cublasStatus_t cublasDsyrkx_64(cublasHandle_t, cublasFillMode_t fill, cublasOperation_t op, Index n, Index k,
                               const double* alpha, const double* a, Index lda, const double* b, Index ldb,
                               const double* beta, double* c, Index ldc) {
  if (fill != CUBLAS_FILL_MODE_LOWER) return CUBLAS_STATUS_NOT_SUPPORTED;
  const Operand<const double> left{a, lda, op != CUBLAS_OP_N};
  const Operand<const double> right{b, ldb, op != CUBLAS_OP_N};
  const Operand<double> out{c, ldc};
  if (!left.holds(n, k) || !right.holds(n, k) || !out.holds(n, n)) return CUBLAS_STATUS_INVALID_VALUE;
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < n; ++i) {
      double sum = 0;
      for (Index l = 0; l < k; ++l) sum += left(i, l) * right(j, l);
      out(i, j) = *alpha * sum + (*beta == 0 ? 0 : *beta * out(i, j));
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDdgmm_64(cublasHandle_t, cublasSideMode_t side, Index m, Index n, const double* a, Index lda,
                              const double* x, Index step, double* c, Index ldc) {
  const Operand<const double> in{a, lda};
  const Operand<double> out{c, ldc};
  if (!in.holds(m, n) || !out.holds(m, n)) return CUBLAS_STATUS_INVALID_VALUE;
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) out(i, j) = in(i, j) * x[(side == CUBLAS_SIDE_LEFT ? i : j) * step];
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasStrsm(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                           cublasDiagType_t diagonal, int m, int n, const float* alpha, const float* a, int lda,
                           float* b, int ldb) {
  return trsm<float>(side, fill, diagonal, m, n, *alpha, {a, lda, op != CUBLAS_OP_N}, {b, ldb});
}

cublasStatus_t cublasDtrsm(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                           cublasDiagType_t diagonal, int m, int n, const double* alpha, const double* a, int lda,
                           double* b, int ldb) {
  return trsm<double>(side, fill, diagonal, m, n, *alpha, {a, lda, op != CUBLAS_OP_N}, {b, ldb});
}

cublasStatus_t cublasStrsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                                  cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const float* alpha,
                                  const float* const* a, int lda, float* const* b, int ldb, int batch) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int k = 0; k < batch; ++k)
    status = cublasStrsm(handle, side, fill, op, diagonal, m, n, alpha, a[k], lda, b[k], ldb);
  return status;
}

cublasStatus_t cublasDtrsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                                  cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const double* alpha,
                                  const double* const* a, int lda, double* const* b, int ldb, int batch) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int k = 0; k < batch; ++k)
    status = cublasDtrsm(handle, side, fill, op, diagonal, m, n, alpha, a[k], lda, b[k], ldb);
  return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
