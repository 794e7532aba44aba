// What one warp of the Gram kernel sums: two bands of 16 rows of the result.
#pragma once

#include "cuda/model_matrix/kernels/gram_task.cuh"
#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda::gram {

using Fragment = tile::Fragment<double>;

inline constexpr int band_rows = tile::fragment_rows;

/// The columns of X that belong to a band, times the weights, as a left operand.
struct Weighted {
  double v[8];

  static __device__ __forceinline__ Weighted of(const Slab& slab, int group, int col, const Terms& weights) {
    const Terms upper = slab.band(group, col);
    const Terms lower = slab.band(group, col + 8);
    Weighted product;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      product.v[2 * k] = upper.v[k] * weights.v[k];
      product.v[2 * k + 1] = lower.v[k] * weights.v[k];
    }
    return product;
  }
};

/// Stores the fragment whose corner in a tile is (top, left).
__device__ __forceinline__ void store_fragment(double* tile, int top, int left, const Fragment& sums) {
#pragma unroll
  for (int e = 0; e < 4; ++e) tile[top + Fragment::row(e) + (left + Fragment::col(e)) * side] = sums.v[e];
}

/// Half of one group's columns, from `top` on, with all of another's.
struct Rectangle {
  int left_group;
  int top;
  int right_group;
  Fragment sums[2][bands]{};

  __device__ __forceinline__ void add(const Slab& slab) {
    const Terms weights = slab.vector(0, left_group);
    const Weighted left[2] = {Weighted::of(slab, left_group, top, weights),
                              Weighted::of(slab, left_group, top + band_rows, weights)};
#pragma unroll
    for (int j = 0; j < bands; ++j) {
      const Terms right = slab.band(right_group, j * 8);
#pragma unroll
      for (int m = 0; m < 2; ++m) ptx::mma_16x8x16(sums[m][j].v, left[m].v, right.v);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_fragment(const Visit& visit) {
#pragma unroll
    for (int k = 0; k < 2 * bands; ++k) visit(k, sums[k / bands][k % bands].v);
  }

  __device__ __forceinline__ void store(const GramJob& job, const Task& task) const {
    if (task.tile(left_group) >= tiles(job.x.cols)) return;
    double* target = task.part(job, left_group) + tile_offset(task.tile(left_group), task.tile(right_group));
#pragma unroll
    for (int k = 0; k < 2 * bands; ++k) {
      store_fragment(target, top + k / bands * band_rows, k % bands * 8, sums[k / bands][k % bands]);
    }
  }
};

/// In the lower triangle of `Groups` groups with themselves, band `Number` from the top and from the bottom. So every
/// share has the same area. With `Response`, also those rows of XᵀWz.
template <int Groups, int Number, bool Response>
struct Trapezoids {
  int first_group;
  Fragment sums[2][Groups * bands]{};  ///< Only those up to the diagonal are used.
  double response_sums[4]{};           ///< Two for each band.

  static constexpr int top(int m) { return m == 0 ? Number * band_rows : Groups * side - (Number + 1) * band_rows; }
  static constexpr bool holds(int m, int band) { return band * 8 < top(m) + band_rows; }

  __device__ __forceinline__ void add(const Slab& slab) {
    const Terms weights = slab.vector(0, first_group);
    const Weighted left[2] = {Weighted::of(slab, first_group + top(0) / side, top(0) % side, weights),
                              Weighted::of(slab, first_group + top(1) / side, top(1) % side, weights)};
    if constexpr (Response) {
      const Terms z = slab.vector(1, first_group);
#pragma unroll
      for (int e = 0; e < 16; ++e) {
        double& sum = response_sums[e % 2 * 2 + e / 2 % 2];
        sum = fma(left[e % 2].v[e / 2], z.v[e / 4], sum);
      }
    }
#pragma unroll
    for (int j = 0; j < Groups * bands; ++j) {
      if (!holds(1, j)) break;
      const Terms right = slab.band(first_group + j / bands, j % bands * 8);
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        if (holds(m, j)) ptx::mma_16x8x16(sums[m][j].v, left[m].v, right.v);
      }
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_fragment(const Visit& visit) {
    int k = 0;
#pragma unroll
    for (int e = 0; e < 2 * Groups * bands; ++e) {
      if (holds(e % 2, e / 2)) visit(k++, sums[e % 2][e / 2].v);
    }
    if constexpr (Response) visit(k, response_sums);
  }

  __device__ __forceinline__ void store(const GramJob& job, const Task& task) const {
    double* const part = task.part(job, first_group);
    const int first_tile = task.tile(first_group);
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      const int row_tile = first_tile + top(m) / side;
      if (row_tile >= tiles(job.x.cols)) break;
#pragma unroll
      for (int j = 0; j < Groups * bands; ++j) {
        if (!holds(m, j)) break;
        store_fragment(part + tile_offset(row_tile, first_tile + j / bands), top(m) % side, j % bands * 8, sums[m][j]);
      }
      if constexpr (Response) {
        double* const rows = part + tile_offset(tiles(job.x.cols), 0) + first_tile * side + top(m);
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const double sum = warp_reduce<4>(response_sums[2 * m + half]);
          if (lane_id() % 4 == 0) rows[Fragment::row(2 * half)] = sum;
        }
      }
    }
  }
};

}  // namespace gamhal::cuda::gram
