// (L Lᵀ)⁻¹ as the product L⁻ᵀ L⁻¹. Solving with the identity instead would give each column a small residual, but
// quadratic forms such as leverages would be far less accurate.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"

namespace gamhal::cuda {

struct InverseJob {
  /// Column-major, with 16-byte aligned columns. The tiles above the diagonal are overwritten.
  DeviceView<double> lower;
  DeviceView<double> out;
  double* workspace;  ///< Of `inverse_workspace_elements`.
  Reporter reporter;
  bool short_pipeline;
};

/// Two columns of tiles, then a ticket counter and a counter for each row of tiles.
constexpr Index inverse_workspace_elements(Index n) {
  return 2 * round_up(n, tile::side) * tile::side + 1 + ceil_div(n, tile::side);
}

/// For one fp64 factor of several tiles, in two launches.
cudaError_t invert_factor(cudaStream_t stream, const InverseJob& job);

/// For any batch, on any GPU: replaces each lower triangular W by WᵀW.
template <class T>
cudaError_t multiply_by_own_transpose(cudaStream_t stream, DeviceView<T> w, const Reporter& reporter);

}  // namespace gamhal::cuda
