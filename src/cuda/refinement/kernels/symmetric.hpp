// Passes over a symmetric fp64 matrix that read its lower triangle once. Each leaves partial sums, which `gather_sums`
// adds in a fixed order.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {

/// Rows and columns that one block reads.
inline constexpr int symmetric_side = 256;

/// The most vectors in one pass.
inline constexpr int symmetric_width = 5;

/// The partial sums for one vector.
constexpr Index partial_sum_elements(Index n) { return ceil_div(n, symmetric_side) * n; }

struct SymmetricMatrix {
  DeviceView<const double> a;
  const double* scales;  ///< The diagonal of D.
  double* partial_sums;  ///< `partial_sum_elements` for each vector.
};

/// Starts A D V, for a dense column-major V of up to `symmetric_width` columns.
cudaError_t start_scaled_product(cudaStream_t stream, const SymmetricMatrix& matrix, DeviceView<const double> v);

/// Starts the row sums of |A| D, and rounds the lower triangle of D A D + shift·I into `target`, which is column-major
/// with 16-byte aligned columns. Sets `*not_finite` to 1 if A is not finite. It takes the columns [first, end), in
/// whole squares.
cudaError_t start_rounding(cudaStream_t stream, const SymmetricMatrix& matrix, double shift, DeviceView<float> target,
                           int* not_finite, Index first, Index end);

/// Finishes either: writes D times the sums into a dense column-major `out`.
cudaError_t gather_sums(cudaStream_t stream, const SymmetricMatrix& matrix, DeviceView<double> out);

}  // namespace gamhal::cuda
