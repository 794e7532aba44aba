// Damping a symmetric matrix. Only its lower triangle is read.
#pragma once

#include <cuda_runtime_api.h>

#include "gamhal/view.hpp"

namespace gamhal::cuda {

/// The lower triangle of A + τD, with the D of DampedCholeskyPlan.
cudaError_t add_damping(cudaStream_t stream, DeviceView<const double> a, double damping, DeviceView<double> out);

}  // namespace gamhal::cuda
