// The factorizations of cuSOLVER and cuBLAS that gamhal calls, as plain loops. Like the real ones they scale nothing,
// and pass a NaN pivot in a batch.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace {

using Index = std::int64_t;

/// Gives the first failing pivot, from 1, or 0.
template <class T>
int potrf(Index n, T* a, Index lda, bool passes_nan) {
  for (Index j = 0; j < n; ++j) {
    T* const column = a + j * lda;
    for (Index i = j; i < n; ++i) {
      T sum = 0;
      for (Index l = 0; l < j; ++l) sum += a[i + l * lda] * a[j + l * lda];
      column[i] -= sum;
    }
    if (column[j] <= 0 || (std::isnan(column[j]) && !passes_nan)) return static_cast<int>(j + 1);
    column[j] = std::sqrt(column[j]);
    for (Index i = j + 1; i < n; ++i) column[i] /= column[j];
  }
  return 0;
}

template <class T>
cusolverStatus_t potrf_batched(cublasFillMode_t fill, int n, T* const* a, int lda, int* info, int batch) {
  if (fill != CUBLAS_FILL_MODE_LOWER || lda < n) return CUSOLVER_STATUS_INVALID_VALUE;
  for (int k = 0; k < batch; ++k) info[k] = potrf(n, a[k], lda, true);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
void geqrf(Index m, Index n, T* a, Index lda, T* tau) {
  for (Index j = 0; j < std::min(m, n); ++j) {
    T* const v = a + j * lda;
    const auto dot_below = [&](const T* column) {
      long double sum = 0;  // The real ones sum in a tree, and lose as little.
      for (Index i = j + 1; i < m; ++i) sum += v[i] * column[i];
      return static_cast<T>(sum);
    };
    const T below = dot_below(v);
    tau[j] = 0;
    if (below == 0) continue;
    const T beta = -std::copysign(std::sqrt(v[j] * v[j] + below), v[j]);
    for (Index i = j + 1; i < m; ++i) v[i] /= v[j] - beta;
    v[j] = beta;
    tau[j] = 2 / (1 + dot_below(v));
    for (Index later = j + 1; later < n; ++later) {
      T* const column = a + later * lda;
      const T share = tau[j] * (column[j] + dot_below(column));
      column[j] -= share;
      for (Index i = j + 1; i < m; ++i) column[i] -= share * v[i];
    }
  }
}

template <class T>
cublasStatus_t geqrf_batched(int m, int n, T* const* a, int lda, T* const* tau, int* info, int batch) {
  if (lda < m) return CUBLAS_STATUS_INVALID_VALUE;
  for (int k = 0; k < batch; ++k) geqrf(m, n, a[k], lda, tau[k]);
  *info = 0;
  return CUBLAS_STATUS_SUCCESS;
}

/// Cyclic Jacobi. The eigenvectors replace the matrix.
void syevd(Index n, double* a, Index lda, double* values) {
  std::vector<double> rotated(n * n);
  std::vector<double> vectors(n * n);
  for (Index j = 0; j < n; ++j) {
    vectors[j + j * n] = 1;
    for (Index i = j; i < n; ++i) rotated[i + j * n] = rotated[j + i * n] = a[i + j * lda];
  }
  const double negligible = 0x1p-60 * std::abs(std::ranges::max(rotated, {}, [](double x) { return std::abs(x); }));
  for (bool settled = false; !settled;) {
    settled = true;
    for (Index p = 0; p < n; ++p) {
      for (Index q = p + 1; q < n; ++q) {
        if (!(std::abs(rotated[q + p * n]) > negligible)) continue;
        settled = false;
        const double angle = std::atan(2 * rotated[q + p * n] / (rotated[q + q * n] - rotated[p + p * n])) / 2;
        const auto rotate = [c = std::cos(angle), s = std::sin(angle), n](double* x, double* y, Index step) {
          for (Index k = 0; k < n * step; k += step) y[k] = s * std::exchange(x[k], c * x[k] - s * y[k]) + c * y[k];
        };
        rotate(&rotated[p * n], &rotated[q * n], 1);
        rotate(&rotated[p], &rotated[q], n);
        rotate(&vectors[p * n], &vectors[q * n], 1);
        rotated[q + p * n] = rotated[p + q * n] = 0;
      }
    }
  }
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index j) { return rotated[j + j * n]; });
  for (Index j = 0; j < n; ++j) {
    values[j] = rotated[order[j] * (n + 1)];
    std::copy_n(&vectors[order[j] * n], n, a + j * lda);
  }
}

/// Each call asks for a workspace, and writes all of it, to show that it was given one.
constexpr std::size_t workspace_bytes = 256;

cusolverStatus_t ask_for_workspace(std::size_t* on_device, std::size_t* on_host) {
  *on_device = *on_host = workspace_bytes;
  return CUSOLVER_STATUS_SUCCESS;
}

bool use_workspace(void* memory, std::size_t bytes) {
  std::fill_n(static_cast<char*>(memory), bytes, 0);
  return bytes >= workspace_bytes;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)

/// All zeros, so that the real cuSOLVER takes it for an uninitialized handle.
struct cusolverDnContext {
  std::array<Index, 1024> zeros{};
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  static cusolverDnContext only;
  *handle = &only;
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t) { return CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t, cudaStream_t) { return CUSOLVER_STATUS_SUCCESS; }

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t, Index,
                                             cudaDataType, const void*, Index, cudaDataType, std::size_t* on_device,
                                             std::size_t* on_host) {
  return ask_for_workspace(on_device, on_host);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t fill, Index n,
                                  cudaDataType type, void* a, Index lda, cudaDataType compute, void* on_device,
                                  std::size_t device_bytes, void* on_host, std::size_t host_bytes, int* info) {
  if (fill != CUBLAS_FILL_MODE_LOWER || lda < n || compute != type || !use_workspace(on_device, device_bytes) ||
      !use_workspace(on_host, host_bytes)) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  *info =
      type == CUDA_R_64F ? potrf(n, static_cast<double*>(a), lda, false) : potrf(n, static_cast<float*>(a), lda, false);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSpotrfBatched(cusolverDnHandle_t, cublasFillMode_t fill, int n, float** a, int lda,
                                         int* info, int batch) {
  return potrf_batched(fill, n, a, lda, info, batch);
}

cusolverStatus_t cusolverDnDpotrfBatched(cusolverDnHandle_t, cublasFillMode_t fill, int n, double** a, int lda,
                                         int* info, int batch) {
  return potrf_batched(fill, n, a, lda, info, batch);
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, Index, Index, cudaDataType,
                                             const void*, Index, cudaDataType, const void*, cudaDataType,
                                             std::size_t* on_device, std::size_t* on_host) {
  return ask_for_workspace(on_device, on_host);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t, cusolverDnParams_t, Index m, Index n, cudaDataType type, void* a,
                                  Index lda, cudaDataType tau_type, void* tau, cudaDataType compute, void* on_device,
                                  std::size_t device_bytes, void* on_host, std::size_t host_bytes, int* info) {
  if (lda < m || tau_type != type || compute != type || !use_workspace(on_device, device_bytes) ||
      !use_workspace(on_host, host_bytes)) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  if (type == CUDA_R_64F) {
    geqrf(m, n, static_cast<double*>(a), lda, static_cast<double*>(tau));
  } else {
    geqrf(m, n, static_cast<float*>(a), lda, static_cast<float*>(tau));
  }
  *info = 0;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                             cublasFillMode_t, Index, cudaDataType, const void*, Index, cudaDataType,
                                             const void*, cudaDataType, std::size_t* on_device, std::size_t* on_host) {
  return ask_for_workspace(on_device, on_host);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t fill,
                                  Index n, cudaDataType type, void* a, Index lda, cudaDataType, void* values,
                                  cudaDataType, void* on_device, std::size_t device_bytes, void* on_host,
                                  std::size_t host_bytes, int* info) {
  if (fill != CUBLAS_FILL_MODE_LOWER || lda < n || type != CUDA_R_64F || !use_workspace(on_device, device_bytes) ||
      !use_workspace(on_host, host_bytes)) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  syevd(n, static_cast<double*>(a), lda, static_cast<double*>(values));
  *info = 0;
  return CUSOLVER_STATUS_SUCCESS;
}

cublasStatus_t cublasSgeqrfBatched(cublasHandle_t, int m, int n, float* const* a, int lda, float* const* tau, int* info,
                                   int batch) {
  return geqrf_batched(m, n, a, lda, tau, info, batch);
}

cublasStatus_t cublasDgeqrfBatched(cublasHandle_t, int m, int n, double* const* a, int lda, double* const* tau,
                                   int* info, int batch) {
  return geqrf_batched(m, n, a, lda, tau, info, batch);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
