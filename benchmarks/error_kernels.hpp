// The kernels behind verify.hpp. Matrices are column-major, and A has both triangles.
//
// Every output that is a maximum must start as zero, and ends as NaN if any of its terms is.
#pragma once

#include <cuda_runtime.h>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// The largest backward error of any column of any member, on the system scaled to unit diagonal, from a residual in
/// twice the precision. `norms` has four maxima for each column.
cudaError_t measure_backward_error(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                                   DeviceView<const double> x, double* norms, double* largest);

/// L = high + low, where the high part has so few bits that its product with its transpose is exact in fp64.
/// All of an fp32 factor goes to the high part. Sets the upper triangle of L to zero.
template <class T>
cudaError_t split_factor(cudaStream_t stream, DeviceView<const T> a, T* lower, double* high, double* low);

/// The columns of L Lᵀ from `first` on, and from row `first` down, as a sum of two parts. `low` may be empty.
struct ProductPanel {
  Index first;
  DeviceView<const double> high;
  DeviceView<const double> low;
};

/// Adds the panel's share to the column sums of |A − L Lᵀ| and of |A|, which alternate in `sums`, and takes the
/// largest |A − L Lᵀ|ᵢⱼ / √(aᵢᵢ aⱼⱼ).
template <class T>
cudaError_t measure_panel(cudaStream_t stream, DeviceView<const T> a, const ProductPanel& panel, double* sums,
                          double* largest);

/// The largest ‖A − L Lᵀ‖₁ / ‖A‖₁, from the finished sums.
cudaError_t measure_norm_ratio(cudaStream_t stream, const double* sums, Index n, Index batch, double* largest);

/// The largest |logdet − 2 Σ log lᵢᵢ| / (n + 2 Σ |log lᵢᵢ|).
cudaError_t measure_logdet_error(cudaStream_t stream, DeviceView<const double> lower, const double* logdet,
                                 double* largest);

}  // namespace gamhal::bench
