// The matrix product from which inputs are made and factors are checked.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Products of which only the lower triangle is wanted go by column panels of this width.
inline constexpr Index panel_width = 1024;

/// Queues C = alpha A Bᵀ + beta C, for column-major batches.
inline void multiply_transposed(Bench& bench, double alpha, DeviceView<const double> a, DeviceView<const double> b,
                                double beta, DeviceView<double> c) {
  const auto narrow = [](Index size) { return static_cast<int>(size); };
  require(cublasGemmStridedBatchedEx(bench.blas(), CUBLAS_OP_N, CUBLAS_OP_T, narrow(c.rows), narrow(c.cols),
                                     narrow(a.cols), &alpha, a.data, CUDA_R_64F, narrow(a.col_stride), a.batch_stride,
                                     b.data, CUDA_R_64F, narrow(b.col_stride), b.batch_stride, &beta, c.data,
                                     CUDA_R_64F, narrow(c.col_stride), c.batch_stride, narrow(c.batch),
                                     CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT));
}

}  // namespace gamhal::bench
