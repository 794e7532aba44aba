// What goes before and after cuSOLVER's syevd: scaling by a power of two, the checks, and the vectors' signs.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

struct EigenJob {
  DeviceView<double> matrix;  ///< Column-major: the scaled A, and then its eigenvectors.
  double* scaled_values;
  int* exponent;  ///< The largest exponent field in A.
  Reporter reporter;
};

/// Writes the lower triangle of the matrix, with a largest entry near 1, and reports what is not finite. The exponent
/// must be zero.
cudaError_t scale_for_eigen(cudaStream_t stream, const EigenJob& job, DeviceView<const double> a);

/// Reports a value that overflows. `vectors` may be empty.
cudaError_t write_eigenpairs(cudaStream_t stream, const EigenJob& job, DeviceView<double> values,
                             DeviceView<double> vectors);

}  // namespace gamhal::cuda
