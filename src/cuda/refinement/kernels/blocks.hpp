// The preconditioner (L Lᵀ)⁻¹ for a large fp32 factor, in blocks of 512 whose diagonal ones are inverted beforehand.
//
// That is not backward stable, which a preconditioner need not be. It makes the chain of a triangular solve eight times
// shorter than one of tiles.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"

namespace gamhal::cuda::blocks {

inline constexpr int side = halves_block;

struct Factor {
  DeviceView<const float> lower;  ///< Column-major, with 16-byte aligned columns.
  /// If given, it is read instead of L below the diagonal blocks: `half_scale` times L, row-major with aligned rows.
  DeviceView<const HalfBits> halves;
  float* inverses;  ///< Of `inverse_elements`: row i of the inverse of its diagonal block starts at i × side.
  int* workspace;   ///< Of `workspace_words`.
};

constexpr Index inverse_elements(Index n) { return round_up(n, tile::side) * side; }

/// The ticket counter has a cache line to itself.
inline constexpr Index header_words = 32;

/// A sweep passes a vector from each block on or below the diagonal to the next.
constexpr Index sweep_words(Index n) { return ceil_div(n, side) * (ceil_div(n, side) + 1) / 2 * side; }
constexpr Index workspace_words(Index n, Index right_hand_sides) {
  return header_words + 2 * sweep_words(n) * right_hand_sides;
}

cudaError_t invert_diagonal(cudaStream_t stream, const Factor& factor);

/// Comes after that, for the most right-hand sides that will be solved.
cudaError_t clear_workspace(cudaStream_t stream, const Factor& factor, Index right_hand_sides);

/// Replaces a dense column-major Z by (L Lᵀ)⁻¹ Z. It clears the workspace last, since the GPU is idle until it starts.
cudaError_t solve(cudaStream_t stream, const Factor& factor, DeviceView<float> z);

}  // namespace gamhal::cuda::blocks
