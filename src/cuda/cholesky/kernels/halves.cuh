// The device side of halves.hpp, for the tile at (top, left) of a panel.
#pragma once

#include <cuda_fp16.h>

#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda {

/// The scale of row i. Rows beyond the panel get the last one's.
__device__ __forceinline__ float scale_of(const PanelHalves& halves, int member, int i) {
  return *halves.scales.address(min(i, static_cast<int>(halves.scales.rows) - 1), member);
}

/// Its reciprocal: a power of two has the opposite exponent.
__device__ __forceinline__ float unscaling_of(const PanelHalves& halves, int member, int i) {
  return __int_as_float(0x7f000000 - __float_as_int(scale_of(halves, member, i)));
}

/// Turns a tile of D A D in shared memory into that of A. The block must be synchronized before, and is after.
template <int Threads>
__device__ __forceinline__ void unscale_tile(tile::Columns<float> a, const PanelHalves& halves, int member, int top,
                                             int left) {
  constexpr int pack = pack_size<float>;
  constexpr int packs = tile::side / pack;
  const int row = thread_id() % packs * pack;
  float row_factors[pack];
#pragma unroll
  for (int e = 0; e < pack; ++e) row_factors[e] = unscaling_of(halves, member, top + row + e);
#pragma unroll
  for (int step = 0; step < tile::side; step += Threads / packs) {
    const int col = step + thread_id() / packs;
    const float col_factor = unscaling_of(halves, member, left + col);
    auto& values = *reinterpret_cast<Pack<float>*>(&a(row, col));
#pragma unroll
    for (int e = 0; e < pack; ++e) values.v[e] = values.v[e] * row_factors[e] * col_factor;
  }
  __syncthreads();
}

/// The halves of two adjacent elements.
struct SplitPair {
  std::uint32_t high;
  std::uint32_t low;
};

__device__ __forceinline__ SplitPair split_pair(float first, float second) {
  const auto bits = [](const __half2& pair) { return reinterpret_cast<const std::uint32_t&>(pair); };
  const __half2 high = __floats2half2_rn(first, second);
  return {bits(high), bits(__floats2half2_rn(first - __low2float(high), second - __high2float(high)))};
}

__device__ __forceinline__ void store_halves(const tile::RegisterTile<float>& x, const PanelHalves& halves, int member,
                                             int top, int left) {
  using Fragment = tile::Fragment<float>;
#pragma unroll
  for (int first = 0; first < 4; first += 2) {
    const int i = top + tile::RegisterTile<float>::top() + Fragment::row(first);
    const Index below = i - halves.high.cols;
    if (below >= halves.high.rows) continue;
    const float scale = half_scale * (halves.scales.data == nullptr ? 1 : scale_of(halves, member, i));
    HalfBits* high = halves.high.address(below, left + Fragment::col(0), member);
    HalfBits* low = halves.low.address(below, left + Fragment::col(0), member);
#pragma unroll
    for (int b = 0; b < tile::RegisterTile<float>::blocks; ++b) {
      const SplitPair pair = split_pair(x.f[b].v[first] * scale, x.f[b].v[first + 1] * scale);
      *reinterpret_cast<std::uint32_t*>(high + b * tile::block) = pair.high;
      if (halves.low.data != nullptr) *reinterpret_cast<std::uint32_t*>(low + b * tile::block) = pair.low;
    }
  }
}

}  // namespace gamhal::cuda
