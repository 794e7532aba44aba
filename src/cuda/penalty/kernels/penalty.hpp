// Sums of penalty blocks, and the diagonals of products of symmetric matrices. Only lower triangles are read.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

struct DevicePenalty {
  Index first;
  DeviceView<const double> matrix;  ///< Square, or one column for a diagonal block.
  double* column_sums;              ///< Workspace, one for each column.
};

/// In device memory.
struct DevicePenalties {
  const DevicePenalty* blocks;
  Index count;
  Index widest;
};

cudaError_t add_penalties(cudaStream_t stream, const DevicePenalties& penalties, DeviceView<const double> xtwx,
                          DeviceView<const double> lambda, DeviceView<double> out, const Reporter& reporter);

/// out(k) = tr(A Sₖ).
cudaError_t trace_penalties(cudaStream_t stream, const DevicePenalties& penalties, DeviceView<const double> a,
                            DeviceView<double> out, const Reporter& reporter);

/// out = diag(A B).
cudaError_t product_diagonal(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                             DeviceView<double> out, const Reporter& reporter);

}  // namespace gamhal::cuda
