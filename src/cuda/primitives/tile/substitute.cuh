// Forward and back substitution with one factored tile in shared memory, by one warp, for one right-hand side.
#pragma once

#include "cuda/primitives/tile/tile.cuh"

namespace gamhal::cuda::tile {

/// A warp's vector of `side` elements: a lane holds those at `lane` and `lane + 32`.
template <class T>
struct WarpVector {
  T v[side / warp_size];

  [[nodiscard]] static __device__ int index(int half) { return lane_id() + half * warp_size; }
};

/// Replaces r by L⁻¹ r, or by L⁻ᵀ r if `Transposed`. The tile must be the identity, and r zero, from `size` up to the
/// next multiple of four. Every lane solves four unknowns at a time for itself, which quarters the shuffles on the
/// chain.
template <bool Transposed, class T>
__device__ __forceinline__ void substitute(Columns<T> tile, const T* reciprocals, int size, WarpVector<T>& r) {
  constexpr int group = 4;
  const auto entry = [&](int row, int col) { return Transposed ? tile(col, row) : tile(row, col); };
  const int groups = (size + group - 1) / group;
#pragma unroll 2
  for (int g = 0; g < groups; ++g) {
    const int first = (Transposed ? groups - 1 - g : g) * group;
    const auto unknown = [&](int k) { return first + (Transposed ? group - 1 - k : k); };
    const T held = first < warp_size ? r.v[0] : r.v[1];
    T x[group];
#pragma unroll
    for (int k = 0; k < group; ++k) x[k] = __shfl_sync(all_lanes, held, unknown(k) % warp_size);
#pragma unroll
    for (int k = 0; k < group; ++k) {
      x[k] *= reciprocals[unknown(k)];
#pragma unroll
      for (int i = k + 1; i < group; ++i) x[i] = fma(-entry(unknown(i), unknown(k)), x[k], x[i]);
    }
#pragma unroll
    for (int half = 0; half < side / warp_size; ++half) {
      const int row = WarpVector<T>::index(half);
      T updated = r.v[half];
      T solved = r.v[half];
#pragma unroll
      for (int k = 0; k < group; ++k) {
        updated = fma(-entry(row, unknown(k)), x[k], updated);
        solved = row == unknown(k) ? x[k] : solved;
      }
      const bool pending = Transposed ? row < first : row >= first + group;
      r.v[half] = pending ? updated : solved;
    }
  }
}

/// r −= M x, or Mᵀ x if `Transposed`. Both M and x must be zero from term `size` up to the next multiple of eight.
template <bool Transposed, class T>
__device__ __forceinline__ void subtract_product(Columns<T> m, int size, const WarpVector<T>& x, WarpVector<T>& r) {
  WarpVector<T> sum{};
#pragma unroll 1
  for (int first = 0; first < size; first += block) {
    const T held = first < warp_size ? x.v[0] : x.v[1];
#pragma unroll
    for (int k = 0; k < block; ++k) {
      const T term = __shfl_sync(all_lanes, held, first % warp_size + k);
#pragma unroll
      for (int half = 0; half < side / warp_size; ++half) {
        const int row = WarpVector<T>::index(half);
        sum.v[half] = fma(Transposed ? m(first + k, row) : m(row, first + k), term, sum.v[half]);
      }
    }
  }
#pragma unroll
  for (int half = 0; half < side / warp_size; ++half) r.v[half] -= sum.v[half];
}

}  // namespace gamhal::cuda::tile
