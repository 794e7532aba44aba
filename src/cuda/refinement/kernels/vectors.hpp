// The vector work of conjugate gradients on the scaled system of hal/refinement.hpp.
#pragma once

#include <cuda_runtime_api.h>

#include "gamhal/view.hpp"

namespace gamhal::cuda {

/// What one right-hand side carries from kernel to kernel.
struct ColumnScalars {
  double b_largest;
  double r_largest;
  double curvature;  ///< pᵀA′p of the last step.
  int exponent;      ///< Of the scale c.
};

/// What the host reads after a wait.
struct ColumnReport {
  double backward_error;
  double relative_residual;
  double residual;
  double curvature;
  int finite;
};

/// The most blocks that share a right-hand side, and the room for their shares of its sums.
inline constexpr int most_vector_blocks = 128;
inline constexpr int share_elements = 7 * most_vector_blocks;

/// The vectors are dense, n × columns.
struct CgState {
  Index n;
  int columns;
  const double* scales;
  double* a_norm;
  double* b;
  double* x;
  double* r;
  double* p;
  double* product;  ///< A′ times p or x.
  float* z;         ///< The rounded residual, and then the preconditioner's answer to it.
  double* shares;   ///< `share_elements` for each column.
  ColumnScalars* scalars;
  ColumnReport* reports;  ///< In mapped host memory.
};

/// Writes the diagonal of D, and readies the row sums of an Fp64Source. Sets `*bad` to 1 if the diagonal of A is not
/// positive.
cudaError_t take_scales(cudaStream_t stream, DeviceView<const double> a, double* scales, unsigned long long* row_sums,
                        int* bad);
/// ‖A′‖∞, from those sums, or else from the row sums in `product`.
cudaError_t take_matrix_norm(cudaStream_t stream, const CgState& state, const unsigned long long* row_sums = nullptr);
/// Scales b, and sets x = 0 and r = b. A column beyond b is the probe. Reports whether b is finite.
cudaError_t begin_columns(cudaStream_t stream, const CgState& state, DeviceView<const double> b);
/// For the columns whose bit is set: p = z, made conjugate to the last p unless `restart`.
cudaError_t choose_directions(cudaStream_t stream, const CgState& state, unsigned active, bool restart);
/// For the same columns: moves x and r along p. Reports the backward error, the residual and the curvature.
cudaError_t advance_columns(cudaStream_t stream, const CgState& state, unsigned active);
/// Or instead of both: adds z to x, at the scale of r.
cudaError_t correct_columns(cudaStream_t stream, const CgState& state, unsigned active);
/// r = b − product. Reports the backward error and the relative residual.
cudaError_t take_true_residuals(cudaStream_t stream, const CgState& state);
/// Writes the unscaled solution. Reports whether it is finite.
cudaError_t store_solutions(cudaStream_t stream, const CgState& state, DeviceView<double> x);
cudaError_t adopt_solutions(cudaStream_t stream, const CgState& state, DeviceView<const double> x);

}  // namespace gamhal::cuda
