// The two tensor-core products of a block reflector, W = Vᵀ C and C −= V Z, for one warp's tiles.
//
// C stays in registers. V is packed, tile by tile, as the tensor cores read it. W and Z = Mᵀ W are squares in
// shared memory.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>

#include "cuda/primitives/ptx/half_fragments.cuh"
#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/qr/kernels/register_tile.cuh"

namespace gamhal::cuda::qr {

/// Where a square keeps the entry for reflector k and a column of C. The twist avoids bank conflicts.
__device__ __forceinline__ int square_index(int column, int k) { return column * tile_size + (k ^ (column & 3) * 8); }

/// The same for M, of which Z = Mᵀ W.
__device__ __forceinline__ int m_index(int row, int column) { return row * tile_size + (column ^ (row & 6) * 2); }

/// Z is made in this many pieces, each by one warp.
inline constexpr int z_pieces = 8;

/// The pair of entries for reflectors 8 n + 2 t and the next, in this lane's column of group q.
template <class T>
__device__ __forceinline__ auto& square_pair(T* square, int q, int n) {
  using Entries = std::conditional_t<std::is_const_v<T>, const Pair<std::remove_const_t<T>>, Pair<T>>;
  return *reinterpret_cast<Entries*>(square + square_index(lane_g(), 8 * n + 2 * lane_t()) + 8 * q * tile_size);
}

/// Takes the entries of V, which are at most 1, to the scale of a scaled column.
inline constexpr int reflector_gain = 4096;

/// Two entries of V from a factored tile. On the diagonal, R gives way to ones and zeros.
template <class T>
__device__ __forceinline__ Pair<T> reflector_pair(const RegisterTile<T>& tile, bool diagonal, int i, int q) {
  const auto entry = [&](int e) {
    const int below = 8 * (i - q) + 2 * lane_t() + e - lane_g();
    return diagonal && i <= q && below <= 0 ? T(below == 0) : tile.v[i][q][e];
  };
  return {entry(0), entry(1)};
}

/// `pack` writes a tile of V, `project` writes the warp's part of W, and `subtract` calls `done(s)` once it has
/// finished with tile s of V. Both products take 16 columns of C at a time, to leave registers for the rest.
template <class T>
class Products;

/// Each operand is the sum of two fp16 halves, and each product is three. Tensor cores truncate as they accumulate, so
/// they never sum more than 64 terms, and the small products are never added to a large sum.
template <>
class Products<float> {
 public:
  /// A piece is four columns.
  __device__ __forceinline__ static void make_z(const float* m, const float* w, int piece, float* z) {
    float sums[4] = {};
    const float* columns = w + 4 * piece * tile_size;
#pragma unroll
    for (int first = 0; first < tile_size; first += 4) {
      float factors[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) factors[k] = m[m_index(first + k, lane_id())];
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const auto terms = *reinterpret_cast<const Pack<float, 4>*>(columns + square_index(c, first));
#pragma unroll
        for (int k = 0; k < 4; ++k) sums[c] = fma(factors[k], terms.v[k], sums[c]);
      }
    }
#pragma unroll
    for (int c = 0; c < 4; ++c) z[4 * piece * tile_size + square_index(c, lane_id())] = sums[c];
  }

  /// Sixteen 8 × 8 blocks of high halves, then sixteen of low ones.
  __device__ __forceinline__ static void pack(const RegisterTile<float>& v, bool diagonal, float* packed) {
    auto* words = reinterpret_cast<std::uint32_t*>(packed) + lane_id();
#pragma unroll
    for (int block = 0; block < 16; ++block) {
      const Pair<float> pair = reflector_pair(v, diagonal, block % 4, block / 4);
      split(pair.v[0] * reflector_gain, pair.v[1] * reflector_gain, words[block * warp_size],
            words[low_offset + block * warp_size]);
    }
  }

  __device__ __forceinline__ static void project(const WarpTiles<float>& c, const float* packed, float* w) {
    const float* line = packed + lane_id() / 16 * 128 + lane_id() % 16 * 4;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float large[4][4] = {};
      float small[4][4] = {};
#pragma unroll
      for (int step = 0; step < 2 * tiles_per_warp; ++step) {
        if (step / 2 >= c.count) break;
        const Halves a = split_four([&](int q, int i) {
          const float(&pair)[2] = c.tiles[step / 2].v[step % 2 * 2 + i][2 * half + q];
          return Pair<float>{pair[0], pair[1]};
        });
#pragma unroll
        for (int first = 0; first < 4; first += 2) {
          const Halves b = load<false>(line + step / 2 * tile_elements + step % 2 * 64 + first * 128);
#pragma unroll
          for (int n = 0; n < 2; ++n) multiply(small[first + n], a.low, b.high, n);
#pragma unroll
          for (int n = 0; n < 2; ++n) multiply(large[first + n], a.high, b.high, n);
#pragma unroll
          for (int n = 0; n < 2; ++n) multiply(small[first + n], a.high, b.low, n);
        }
      }
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const auto sum = [&](int e) {
          return (large[k / 2][k % 2 * 2 + e] + small[k / 2][k % 2 * 2 + e]) / reflector_gain;
        };
        square_pair(w, 2 * half + k % 2, k / 2) = {sum(0), sum(1)};
      }
    }
  }

  template <class Done>
  __device__ __forceinline__ static void subtract(WarpTiles<float>& c, const float* packed, const float* z,
                                                  const Done& done) {
    if (c.count == 0) return;
    const float* line = packed + lane_id() / 8 * 128 + lane_id() % 8 * 4;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Halves a[2] = {split_four([&](int q, int n) { return square_pair(z, 2 * half + q, n); }),
                           split_four([&](int q, int n) { return square_pair(z, 2 * half + q, 2 + n); })};
#pragma unroll
      for (int s = 0; s < tiles_per_warp; ++s) {
        if (s >= c.count) break;
        subtract_rows(c.tiles[s], half, 0, a, line + s * tile_elements);
        subtract_rows(c.tiles[s], half, 2, a, line + s * tile_elements);
        if (half == 1) done(s);
      }
    }
  }

 private:
  static constexpr int low_offset = tile_elements / 2;

  __device__ __forceinline__ static std::uint32_t bits_of(__half2_raw pair) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &pair, sizeof(bits));
    return bits;
  }

  __device__ __forceinline__ static void split(float first, float second, std::uint32_t& high, std::uint32_t& low) {
    const __half2 rounded = __floats2half2_rn(first, second);
    const __half2 rest = __floats2half2_rn(first - __low2float(rounded), second - __high2float(rounded));
    high = bits_of(rounded);
    low = bits_of(rest);
  }

  /// Four 8 × 8 blocks: one left operand, or two right ones.
  struct Halves {
    std::uint32_t high[4];
    std::uint32_t low[4];
  };

  /// 16 columns of C or Z, by 16 terms. `pair_of(q, n)` gives terms 8 n + 2 t and the next, of column 8 q + g.
  template <class PairOf>
  __device__ __forceinline__ static Halves split_four(const PairOf& pair_of) {
    Halves halves;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Pair<float> pair = pair_of(k % 2, k / 2);
      split(pair.v[0], pair.v[1], halves.high[k], halves.low[k]);
    }
    return halves;
  }

  template <bool Transposed>
  __device__ __forceinline__ static Halves load(const float* line) {
    Halves halves;
    ptx::load_half_blocks<Transposed>(halves.high, line);
    ptx::load_half_blocks<Transposed>(halves.low, line + low_offset);
    return halves;
  }

  __device__ __forceinline__ static void multiply(float (&sum)[4], const std::uint32_t (&left)[4],
                                                  const std::uint32_t (&rights)[4], int which) {
    ptx::mma_half_pairs(sum, left, rights[2 * which], rights[2 * which + 1]);
  }

  /// Two groups of rows, from `first` on, whose sums hide each other's latency.
  __device__ __forceinline__ static void subtract_rows(RegisterTile<float>& c, int half, int first,
                                                       const Halves (&a)[2], const float* line) {
    const Halves b[2] = {load<true>(line + 32 * first), load<true>(line + 32 * (first + 1))};
    float parts[2][4] = {};
#pragma unroll
    for (int k = 0; k < 4; ++k) multiply(parts[k % 2], a[k / 2].high, b[k % 2].low, k / 2);
#pragma unroll
    for (int k = 0; k < 4; ++k) multiply(parts[k % 2], a[k / 2].low, b[k % 2].high, k / 2);
#pragma unroll
    for (int k = 0; k < 4; ++k) multiply(parts[k % 2], a[k / 2].high, b[k % 2].high, k / 2);
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      float& value = c.v[first + k / 4][2 * half + k % 4 / 2][k % 2];
      value = fma(parts[k / 4][k % 4], -1.0F / reflector_gain, value);
    }
  }
};

template <>
class Products<double> {
 public:
  /// A piece is 16 columns by 8 reflectors.
  __device__ __forceinline__ static void make_z(const double* m, const double* w, int piece, double* z) {
    const int half = piece / 4;
    double sums[2][4] = {};
#pragma unroll
    for (int n = 0; n < 4; ++n) {
      const Pair<double> left = square_pair(w, 2 * half, n);
      const Pair<double> right = square_pair(w, 2 * half + 1, n);
      const double* factors = m + m_index(2 * lane_t(), piece % 4 * 8 + lane_g()) + 8 * n * tile_size;
      ptx::mma_16x8x8(sums[n % 2], {left.v[0], right.v[0], left.v[1], right.v[1]}, {factors[0], factors[tile_size]});
    }
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      *reinterpret_cast<Pair<double>*>(z + z_index(piece, e)) = {sums[0][e] + sums[1][e],
                                                                 sums[0][2 + e] + sums[1][2 + e]};
    }
  }

  /// Both products read a block of V without bank conflicts.
  __device__ __forceinline__ static int within_block(int row, int column) {
    return (column ^ (column >> 2)) * 8 + (row ^ (column & 2) * 2);
  }

  /// Sixteen 8 × 8 blocks.
  __device__ __forceinline__ static void pack(const RegisterTile<double>& v, bool diagonal, double* packed) {
#pragma unroll
    for (int block = 0; block < 16; ++block) {
      *reinterpret_cast<Pair<double>*>(packed + 64 * block + within_block(2 * lane_t(), lane_g())) =
          reflector_pair(v, diagonal, block % 4, block / 4);
    }
  }

  __device__ __forceinline__ static void project(const WarpTiles<double>& c, const double* packed, double* w) {
    const double* corner = packed + within_block(2 * lane_t(), lane_g());
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      double sums[4][4] = {};
#pragma unroll
      for (int s = 0; s < tiles_per_warp; ++s) {
        if (s >= c.count) break;
#pragma unroll
        for (int k = 0; k < 16; ++k) {
          const int i = k / 4;
          const int n = k % 4;
          const auto v = *reinterpret_cast<const Pair<double>*>(corner + s * tile_elements + 64 * (4 * n + i));
          const auto& left = c.tiles[s].v[i][2 * half];
          const auto& right = c.tiles[s].v[i][2 * half + 1];
          ptx::mma_16x8x8(sums[n], {left[0], right[0], left[1], right[1]}, {v.v[0], v.v[1]});
        }
      }
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        square_pair(w, 2 * half + k % 2, k / 2) = {sums[k / 2][k % 2 * 2], sums[k / 2][k % 2 * 2 + 1]};
      }
    }
  }

  template <class Done>
  __device__ __forceinline__ static void subtract(WarpTiles<double>& c, const double* packed, const double* z,
                                                  const Done& done) {
    if (c.count == 0) return;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      double a[4][4];
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const auto pair = *reinterpret_cast<const Pair<double>*>(z + z_index(4 * half + k / 2, k % 2));
        a[k / 2][k % 2 * 2] = pair.v[0];
        a[k / 2][k % 2 * 2 + 1] = pair.v[1];
      }
#pragma unroll
      for (int s = 0; s < tiles_per_warp; ++s) {
        if (s >= c.count) break;
        subtract_rows(c.tiles[s], half, a, packed + s * tile_elements);
        if (half == 1) done(s);
      }
    }
  }

 private:
  /// Z lies in the order of the left operand's registers, since moving them would take longer than the product.
  __device__ __forceinline__ static int z_index(int piece, int e) {
    return ((2 * piece + e) * warp_size + lane_id()) * 2;
  }

  /// The sums start from zero, so that C is rounded once for each panel and not once for each reflector.
  __device__ __forceinline__ static void subtract_rows(RegisterTile<double>& c, int half, const double (&a)[4][4],
                                                       const double* packed) {
    const double* even = packed + within_block(lane_g(), 2 * lane_t());
    const double* odd = packed + within_block(lane_g(), 2 * lane_t() + 1);
    double parts[4][4] = {};
#pragma unroll
    for (int k = 0; k < 16; ++k) ptx::mma_16x8x8(parts[k % 4], a[k / 4], {even[64 * k], odd[64 * k]});
#pragma unroll
    for (int k = 0; k < 16; ++k) c.v[k / 4][2 * half + k % 4 / 2][k % 2] -= parts[k / 4][k % 4];
  }
};

}  // namespace gamhal::cuda::qr
