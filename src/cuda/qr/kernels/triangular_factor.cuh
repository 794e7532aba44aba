// The upper triangular T for which H₀ … H₃₁ = I − V T Vᵀ, from VᵀV and the τ.
#pragma once

#include "cuda/qr/kernels/register_tile.cuh"

namespace gamhal::cuda::qr {

/// Where shared memory has vᵢ · vⱼ for i < j, and τⱼ for i = j. The rest may hold anything, as may column j if τⱼ is
/// zero.
__device__ __forceinline__ int gram_index(int i, int j) { return j * tile_size + (i ^ j); }

/// The warps share the rows, four at a time, and call `store(row, value)` with T(row, lane).
template <class T, class Store>
__device__ __forceinline__ void triangular_factor(const T* gram, int warp, int warps, const Store& store) {
  const int j = lane_id();
  const T tau = gram[gram_index(j, j)];
#pragma unroll 1
  for (int first = 4 * warp; first < tile_size; first += 4 * warps) {
    T entries[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) entries[r] = j == first + r ? tau : T{0};
#pragma unroll 1
    for (int block = first; block < tile_size; block += 4) {
      T weights[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) weights[k] = block + k < j && tau != 0 ? -tau * gram[gram_index(block + k, j)] : T{0};
#pragma unroll
      for (int k = 0; k < 4; ++k) {
#pragma unroll
        for (T& entry : entries) entry = fma(__shfl_sync(all_lanes, entry, block + k), weights[k], entry);
      }
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) store(first + r, entries[r]);
  }
}

}  // namespace gamhal::cuda::qr
