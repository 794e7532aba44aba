// The fp64 kernels for tall matrices, as the host sees them. They take a wide panel, of up to 64 columns, at a time.
// Each function queues its work on the stream, for at most 65,535 members.
#pragma once

#include "cuda/qr/kernels/kernels.hpp"

namespace gamhal::cuda::qr {

/// Memory of `wide_scratch` elements for each member, and the `blocks` that it was sized for.
struct WideScratch {
  double* data;
  Index blocks;
};

struct WideUpdate {
  DeviceView<const double> panel;  ///< Factored, with at least as many rows as columns.
  DeviceView<const double> tau;
  DeviceView<double> c;  ///< Scaled.
  bool transpose;
  WideScratch scratch;
};

/// Applies the panel's reflectors to C as one block.
cudaError_t update_wide(cudaStream_t stream, const WideUpdate& job);

/// For each member, the upper triangle of a column-major square of `wide_size`.
struct GramMatrices {
  const double* data;
  Index stride;
};

/// Makes PᵀP in the scratch memory, for all members or those whose word in `wanted` is `value`.
cudaError_t gram_of(cudaStream_t stream, DeviceView<const double> panel, WideScratch scratch, const int* wanted,
                    int value, GramMatrices& result);

struct GramPanel {
  DeviceView<double> panel;  ///< At any scale, with at least as many rows as columns.
  DeviceView<double> tau;
  WideScratch scratch;
  int* factored;  ///< Gets a word for each member. If that is zero, the member is unchanged.
  Status status;
};

/// Factors each member whose Gram matrix proves accurate enough to take its reflectors from.
cudaError_t factor_by_gram(cudaStream_t stream, const GramPanel& job);

}  // namespace gamhal::cuda::qr
