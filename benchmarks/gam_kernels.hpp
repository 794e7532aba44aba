// The device code of suite `gam`.
#pragma once

#include <cuda_runtime_api.h>

#include "gamhal/family_spec.hpp"
#include "gamhal/view.hpp"

namespace gamhal::bench {

/// Turns each standard normal value into a response with the predictor η under the default link: a Poisson count, a
/// binary outcome, or else η plus noise of variance 1/4.
cudaError_t draw_response(cudaStream_t stream, Distribution distribution, DeviceView<const double> eta,
                          DeviceView<double> values);

}  // namespace gamhal::bench
