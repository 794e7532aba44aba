// The device code of suite `fit`: its inputs, the peer's row products, and errors measured in twice the precision.
#pragma once

#include <cuda_runtime_api.h>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// values(i) = shift + scale · values(i).
cudaError_t shift_and_scale(cudaStream_t stream, DeviceView<double> values, double shift, double scale);
/// Turns standard normal values into counts of about 1.
cudaError_t make_counts(cudaStream_t stream, DeviceView<double> values);

/// out(i) = Σⱼ a(i, j) b(i, j).
cudaError_t dot_rows(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                     DeviceView<double> out);

/// How far each element of `found` is from Aᵀ W B, over the sum of the terms' magnitudes. Without weights, W = I.
cudaError_t product_errors(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> weights,
                           DeviceView<const double> b, DeviceView<const double> found, DeviceView<double> errors);

/// The same for diag(X M Xᵀ).
cudaError_t leverage_errors(cudaStream_t stream, DeviceView<const double> x, DeviceView<const double> m,
                            DeviceView<const double> found, DeviceView<double> errors);

}  // namespace gamhal::bench
