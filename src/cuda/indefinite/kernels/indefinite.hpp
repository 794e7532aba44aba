// Damping a symmetric matrix, and the pivoted Cholesky factorization. Only lower triangles are read.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// The lower triangle of A + τD, with the D of DampedCholeskyPlan.
cudaError_t add_damping(cudaStream_t stream, DeviceView<const double> a, double damping, DeviceView<double> out);

struct PivotingJob {
  DeviceView<const double> a;
  DeviceView<double> factor;  ///< Column-major workspace: L at unit diagonal, in the rows' own order.
  double* pivots_left;        ///< Workspace of 2n.
  Index* order;               ///< n rows.
  Reporter reporter;
};

/// Factors, and lists the pivots' rows in `order`, followed by `no_index`. One launch for each column.
cudaError_t choose_pivots(cudaStream_t stream, const PivotingJob& job, double tolerance);

/// Once `order` is a whole permutation: reports a remainder above `limit`, and writes L unless `lower` is empty.
cudaError_t finish_pivoting(cudaStream_t stream, const PivotingJob& job, Index rank, double limit,
                            DeviceView<double> lower);

}  // namespace gamhal::cuda
