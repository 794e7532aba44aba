// The sign that an fp32 factor will be too poor a preconditioner to be worth finishing.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// Reports `not_converged` if three quarters of the pivots in this diagonal block of one factor are less than `bound`.
cudaError_t report_weak_pivots(cudaStream_t stream, DeviceView<const float> lower, float bound,
                               const Reporter& reporter);

}  // namespace gamhal::cuda
