// The inputs and the checks of suite `qr`. Matrices are column-major. Sums are kept in twice the precision.
//
// An output that is a maximum must start as zero, and ends as NaN if any of its terms is.
#pragma once

#include <cuda_runtime.h>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// Leaves every fourth member as it is, and gives the others nearly collinear columns, repeated columns or graded rows.
cudaError_t spoil_conditioning(cudaStream_t stream, DeviceView<const double> normal, DeviceView<double> out);

/// Two doubles for each row, for each of `blocks` blocks.
struct ColumnScratch {
  double* data;
  Index blocks;
};

template <class T>
struct QrOutput {
  DeviceView<const T> qr;
  DeviceView<const T> tau;
};

/// The largest ‖aⱼ − Q rⱼ‖₂ / ‖aⱼ‖₂ of any column of any member.
template <class T>
cudaError_t measure_columns(cudaStream_t stream, DeviceView<const T> a, const QrOutput<T>& factors,
                            ColumnScratch scratch, double* largest);

/// The largest norm of `samples` evenly spaced columns of QᵀQ − I, in every member.
template <class T>
cudaError_t measure_orthogonality(cudaStream_t stream, const QrOutput<T>& factors, Index samples, ColumnScratch scratch,
                                  double* largest);

/// The largest |aⱼ · (b − A x)| / (‖aⱼ‖ (‖b‖ + Σ |xₖ| ‖aₖ‖)), for one right-hand side.
template <class T>
cudaError_t measure_fit(cudaStream_t stream, DeviceView<const T> a, DeviceView<const T> b, DeviceView<const T> x,
                        ColumnScratch scratch, double* largest);

}  // namespace gamhal::bench
