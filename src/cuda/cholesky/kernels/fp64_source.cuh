// The device side of fp64_source.hpp, for a warp's 16 rows of a wide tile.
#pragma once

#include "cuda/cholesky/kernels/fp64_source.hpp"
#include "cuda/cholesky/kernels/wide_tiles.cuh"

namespace gamhal::cuda {

/// `x` holds 16 rows from `top` on, and 64 columns from `left` on.
__device__ __forceinline__ void add_row_sums(const Fp64Source& source, const tile::RegisterTile<float>& x, int top,
                                             int left) {
  using Fragment = tile::Fragment<float>;
  constexpr int count = 2 * tile::RegisterTile<float>::blocks;
  const auto add = [&](int i, float sum) {
    if (i < source.a.rows) atomicAdd(source.row_sums + i, __float2ull_rn(sum * (1 / row_sum_unit)));
  };
  float rows[2] = {};
  float cols[count] = {};
#pragma unroll
  for (int e = 0; e < 2 * count; ++e) {
    rows[e % 4 / 2] += fabsf(x.f[e / 4].v[e % 4]);
    cols[e / 4 * 2 + e % 2] += fabsf(x.f[e / 4].v[e % 4]);
  }
#pragma unroll
  for (float& sum : rows) sum = warp_reduce<4>(sum);
  if (lane_id() % 4 < 2) add(top + Fragment::row(lane_id() % 2 * 2), lane_id() % 2 == 0 ? rows[0] : rows[1]);
  // In each round a lane passes on half of its columns, and it ends with those of fragment lane / 4.
#pragma unroll
  for (int round = 0; round < 3; ++round) {
    const int kept = count / (2 << round);
    const bool upper = (lane_id() & 2 * kept) != 0;
#pragma unroll
    for (int k = 0; k < count / 2; ++k) {
      if (k >= kept) continue;
      const float passed = __shfl_xor_sync(all_lanes, upper ? cols[k] : cols[kept + k], 2 * kept);
      cols[k] = (upper ? cols[kept + k] : cols[k]) + passed;
    }
  }
#pragma unroll
  for (int k = 0; k < 2; ++k) add(left + 2 * lane_id() + k, cols[k]);
}

/// Gives the rows from `top` on of the tile of D A D, and adds to the row sums.
__device__ __forceinline__ wide::Halves<float> round_fragments(const Fp64Source& source, int top, int left) {
  using Fragment = tile::Fragment<float>;
  const auto scale = [&](int i) { return source.scales[min(i, static_cast<int>(source.a.rows) - 1)]; };
  const double row_scales[2] = {scale(top + Fragment::row(0)), scale(top + Fragment::row(2))};
  const auto rounded = [&](const tile::RegisterTile<double>& a, int first) {
    tile::RegisterTile<float> x;
#pragma unroll
    for (int e = 0; e < 4 * x.blocks; ++e) {
      const double col_scale = scale(first + e / 4 * tile::block + Fragment::col(e % 4));
      x.f[e / 4].v[e % 4] = static_cast<float>(a.f[e / 4].v[e % 4] * row_scales[e % 4 / 2] * col_scale);
    }
    return x;
  };
  const int right = left + tile::side;
  const wide::Halves<float> x{rounded(wide::load_fragments(source.a, 0, top, left), left),
                              rounded(wide::load_fragments(source.a, 0, top, right), right)};
  add_row_sums(source, x.left, top, left);
  add_row_sums(source, x.right, top, right);
  return x;
}

}  // namespace gamhal::cuda
