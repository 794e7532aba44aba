// The products with X that memory bounds, and the steps that cuBLAS needs around its own. They run on any GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// out = A W B, or out += A W B, for at most `thin_product::width` columns.
struct ThinProductJob {
  DeviceView<const double> a;
  DeviceView<const double> weights;  ///< May be empty.
  DeviceView<const double> b;
  DeviceView<double> out;
  bool accumulate;
  double* workspace;  ///< Of `thin_product::workspace_elements`.
  Reporter reporter;
};

cudaError_t multiply_thin(cudaStream_t stream, const ThinProductJob& job);

/// out = the sum of the members of `parts`, or out += that sum. A single part may be `out` itself.
struct PartsJob {
  DeviceView<const double> parts;
  DeviceView<double> out;
  bool symmetric;  ///< Whether only lower triangles are read, and mirrored.
  bool accumulate;
  Reporter reporter;
};

cudaError_t add_parts(cudaStream_t stream, const PartsJob& job);

/// out(i) = Σⱼ a(i, j) b(i, j).
cudaError_t dot_rows(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                     DeviceView<double> out, const Reporter& reporter);

}  // namespace gamhal::cuda
