// The elementwise updates and the sums of AlgebraPlan. An absent view is empty.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// The most warps among which long columns are cut, each of which leaves one partial sum. They fill an H100.
inline constexpr Index most_dot_parts = 8192;

struct CombineJob {
  DeviceView<const double> a, b, c;
  double alpha, beta;
  bool root;
  DeviceView<double> out;
  Reporter reporter;
};

cudaError_t combine_elements(cudaStream_t stream, CombineJob job);

cudaError_t dot_each_column(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                            DeviceView<double> out, double* parts, const Reporter& reporter);

}  // namespace gamhal::cuda
