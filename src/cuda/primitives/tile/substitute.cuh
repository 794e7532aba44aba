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

/// By the block: divides each row of a tile by its pivot, so that a substitution has no division on its chain. In a
/// `diagonal` tile it leaves zeros on and above the diagonal, except in the upper right quarter.
template <int Threads, class T>
__device__ __forceinline__ void divide_rows(Columns<T> tile, const T* reciprocals, int cols, bool diagonal) {
  constexpr int packs = side / pack_size<T>;
  const int row = thread_id() % packs * pack_size<T>;
  const auto scales = *reinterpret_cast<const Pack<T>*>(reciprocals + row);
  const int end = diagonal && row < warp_size ? min(cols, warp_size) : cols;
#pragma unroll 4
  for (int col = thread_id() / packs; col < end; col += Threads / packs) {
    auto pack = *reinterpret_cast<const Pack<T>*>(&tile(row, col));
#pragma unroll
    for (int e = 0; e < pack_size<T>; ++e) pack.v[e] = diagonal && row + e <= col ? T{0} : pack.v[e] * scales.v[e];
    *reinterpret_cast<Pack<T>*>(&tile(row, col)) = pack;
  }
}

/// Replaces r by (I + N)⁻¹ r, or by (I + N)⁻ᵀ r if `Transposed`, where N is a diagonal tile from `divide_rows`. Both
/// must be zero from `size` up to the next multiple of eight. Every lane solves four unknowns at a time for itself,
/// which quarters the shuffles on the chain.
template <bool Transposed, class T>
__device__ __forceinline__ void substitute(Columns<T> tile, int size, WarpVector<T>& r) {
  constexpr int group = 4;
  // Of a row of the system: the coefficients of a group of unknowns.
  const auto terms = [&](int row, int first) {
    if constexpr (Transposed) {
      return *reinterpret_cast<const Pack<T, group>*>(&tile(first, row));
    } else {
      return Pack<T, group>{{tile(row, first), tile(row, first + 1), tile(row, first + 2), tile(row, first + 3)}};
    }
  };
  const auto in_order = [](int k, int count) { return Transposed ? count - 1 - k : k; };
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const int half = in_order(h, 2);
    const int blocks = min(size - half * warp_size + block - 1, warp_size) / block;
#pragma unroll 1
    for (int b = 0; b < blocks; ++b) {
#pragma unroll
      for (int g = 0; g < block / group; ++g) {
        const int lane = in_order(b, blocks) * block + in_order(g, block / group) * group;
        const int first = half * warp_size + lane;
        T x[group];
#pragma unroll
        for (int k = 0; k < group; ++k) x[k] = __shfl_sync(all_lanes, r.v[half], lane + in_order(k, group));
#pragma unroll
        for (int i = 1; i < group; ++i) {
          const auto row = terms(first + in_order(i, group), first);
#pragma unroll
          for (int k = 0; k < i; ++k) x[i] = fma(-row.v[in_order(k, group)], x[k], x[i]);
        }
#pragma unroll
        for (int later = h; later < 2; ++later) {
          const auto row = terms(WarpVector<T>::index(in_order(later, 2)), first);
          T& value = r.v[in_order(later, 2)];
#pragma unroll
          for (int k = 0; k < group; ++k) value = fma(-row.v[in_order(k, group)], x[k], value);
        }
      }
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
