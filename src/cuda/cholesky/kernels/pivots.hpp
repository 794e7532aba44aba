// What is read off the diagonal of a matrix or of its factor. These kernels run on every GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// Reports each member's first bad pivot: the one in cuSOLVER's `info`, or an earlier one that it let pass.
template <class T>
cudaError_t report_bad_pivots(cudaStream_t stream, DeviceView<const T> lower, const int* info,
                              const Reporter& reporter);

/// Writes each member's log-determinant, and reports the members whose factorization failed.
template <class T>
cudaError_t sum_log_pivots(cudaStream_t stream, DeviceView<const T> lower, DeviceView<double> logdet,
                           const Reporter& reporter);

/// For each row of each member, the power of two d that brings d² a(i, i) into [1, 4); 1 if there is none.
template <class T>
cudaError_t find_unit_diagonal_scales(cudaStream_t stream, DeviceView<const T> a, T* scales);

}  // namespace gamhal::cuda
