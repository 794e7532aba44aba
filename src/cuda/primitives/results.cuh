// Reading symmetric input, and writing results that must be finite.
#pragma once

#include "cuda/primitives/report.cuh"

namespace gamhal::cuda {

/// Element (i, j) of a symmetric matrix, from its lower triangle.
__device__ __forceinline__ double symmetric_at(DeviceView<const double> a, Index i, Index j) {
  return i >= j ? *a.address(i, j) : *a.address(j, i);
}

__device__ inline void report_not_finite(const Reporter& reporter) {
  report(reporter, 0, status_word::result_failure(Errc::not_finite));
}

/// For a result that NaN or infinity in any of its inputs would reach, so that one test serves for both.
__device__ __forceinline__ void write_finite(double* target, double value, const Reporter& reporter) {
  *target = value;
  if (!isfinite(value)) report_not_finite(reporter);
}

}  // namespace gamhal::cuda
