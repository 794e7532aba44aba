// The device code of suite `design`: its covariates, and columns from their definition.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// Turns each standard normal value into a uniform u on (0, 1), and that into `scale` · u^`power`; or with a power of
/// 0, into an exponential value. With `whole`, it is rounded down.
cudaError_t reshape_normal(cudaStream_t stream, DeviceView<double> values, double scale, double power, bool whole);

/// column(i) = table[indices(i)], or with `multiplies`, column(i) times that.
cudaError_t look_up_column(cudaStream_t stream, DeviceView<const std::int32_t> indices, const double* table,
                           DeviceView<double> column, bool multiplies);

}  // namespace gamhal::bench
