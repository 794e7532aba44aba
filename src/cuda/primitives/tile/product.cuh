// C += A Bᵀ on tensor cores, for a warp's 16 × 8 fragment, in each of the precisions that the tile kernels offer.
//
// With g = lane / 4 and t = lane % 4, a lane holds columns 2t and 2t + 1 of rows g and g + 8 of both A and C, and of
// row g of B. That permutes the instruction's inner index alike in A and B, so a result is an operand without any
// shuffle.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/primitives/tile/lift.cuh"
#include "cuda/primitives/tile/tile.cuh"

namespace gamhal::cuda::tile {

inline constexpr int fragment_rows = 16;
/// Of a block that works on a tile: a warp for each row of fragments.
inline constexpr int block_threads = side / fragment_rows * warp_size;

/// A lane's share of a 16 × 8 block. Like a `Square`, it can be loaded from a narrower type.
template <class T>
struct Fragment {
  T v[4];

  [[nodiscard]] static __device__ int row(int e) { return lane_id() / 4 + e / 2 * 8; }
  [[nodiscard]] static __device__ int col(int e) { return lane_id() % 4 * 2 + e % 2; }

  /// The part of a block that starts at this lane's first element, for `load_at` and `store_at`.
  template <class S>
  static __device__ Columns<S> lane_corner(Columns<S> whole) {
    return whole.at(row(0), col(0));
  }

  template <class S>
  static __device__ Fragment load_at(Columns<S> corner) {
    return {{corner(0, 0), corner(0, 1), corner(8, 0), corner(8, 1)}};
  }
  __device__ void store_at(Columns<T> corner) const {
#pragma unroll
    for (int e = 0; e < 4; ++e) corner(e / 2 * 8, e % 2) = v[e];
  }
  template <class S>
  static __device__ Fragment load(Columns<S> source, int top, int left) {
    return load_at(lane_corner(source).at(top, left));
  }
  __device__ void store(Columns<T> target, int top, int left) const { store_at(lane_corner(target).at(top, left)); }
  __device__ Fragment operator-() const { return {{-v[0], -v[1], -v[2], -v[3]}}; }
  __device__ Fragment operator-(const Fragment& o) const {
    return {{v[0] - o.v[0], v[1] - o.v[1], v[2] - o.v[2], v[3] - o.v[3]}};
  }
};

/// A lane's share of an 8 × 8 block.
template <class T>
struct alignas(2 * sizeof(T)) Square {
  T v[2];

  template <class S>
  static __device__ Square load_at(Columns<S> corner) {
    return {{corner(0, 0), corner(0, 1)}};
  }
  template <class S>
  static __device__ Square load(Columns<S> source, int top, int left) {
    return load_at(Fragment<T>::lane_corner(source).at(top, left));
  }
  template <class S>
  static __device__ Square load_transposed(Columns<S> source, int top, int left) {
    const auto pair =
        *reinterpret_cast<const Pack<S, 2>*>(&source(top + Fragment<T>::col(0), left + Fragment<T>::row(0)));
    return {{pair.v[0], pair.v[1]}};
  }
  __device__ Square operator-() const { return {{-v[0], -v[1]}}; }
  /// With zeros above the diagonal.
  [[nodiscard]] __device__ Square lower() const {
    const int reach = Fragment<T>::row(0) - Fragment<T>::col(0);
    return {{reach >= 0 ? v[0] : T{0}, reach >= 1 ? v[1] : T{0}}};
  }
};

// Each product has a `Prompt` form, of the same accuracy, for where its latency matters more than its cost.

struct Fp64Product {
  using Value = double;
  using Prompt = Fp64Product;

  static __device__ void add(Fragment<double>& c, const Fragment<double>& a, const Square<double>& b, NoLift = {}) {
    ptx::mma_16x8x8(c.v, {a.v[0], a.v[2], a.v[1], a.v[3]}, b.v);
  }
};

/// TF32 keeps the top 19 bits of an fp32 value.
inline constexpr std::uint32_t tf32_mask = 0xffffe000U;
inline constexpr std::uint32_t tf32_half_step = 0x1000U;

/// fp32 accuracy from three TF32 products of the operands' high and low halves.
template <bool Parallel = false>
struct SplitProduct {
  using Value = float;
  using Prompt = SplitProduct<true>;

  static __device__ void add(Fragment<float>& c, const Fragment<float>& a, const Square<float>& b, NoLift = {}) {
    add(c, a, b, Lift{{1, 1}, {1, 1}});
  }

  static __device__ __forceinline__ void add(Fragment<float>& c, Fragment<float> a, const Square<float>& b,
                                             const Lift& lift) {
#pragma unroll
    for (int e = 0; e < 4; ++e) a.v[e] *= lift.up[e / 2];
    // A is cut and B is rounded: cutting cannot overflow, and rounding leaves the dropped low × low term unbiased.
    const auto cut = [](float x) { return __float_as_uint(x) & tf32_mask; };
    const auto rounded = [](float x) { return (__float_as_uint(x) + tf32_half_step) & tf32_mask; };
    const auto rest = [](float x, std::uint32_t high) { return __float_as_uint(x - __uint_as_float(high)); };
    const std::uint32_t a_high[4] = {cut(a.v[0]), cut(a.v[2]), cut(a.v[1]), cut(a.v[3])};
    const std::uint32_t a_low[4] = {rest(a.v[0], a_high[0]), rest(a.v[2], a_high[1]), rest(a.v[1], a_high[2]),
                                    rest(a.v[3], a_high[3])};
    const std::uint32_t b_high[2] = {rounded(b.v[0]), rounded(b.v[1])};
    const std::uint32_t b_low[2] = {rest(b.v[0], b_high[0]), rest(b.v[1], b_high[1])};
    // Tensor cores truncate as they accumulate, so the running sum is kept by ordinary additions.
    float sums[3][4] = {};
    ptx::mma_16x8x8(sums[0], a_low, b_high);
    ptx::mma_16x8x8(sums[Parallel ? 1 : 0], a_high, b_low);
    ptx::mma_16x8x8(sums[Parallel ? 2 : 0], a_high, b_high);
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      if (Parallel) c.v[e] = fma(sums[2][e], lift.down[e / 2], c.v[e]);
      c.v[e] = fma(Parallel ? sums[0][e] + sums[1][e] : sums[0][e], lift.down[e / 2], c.v[e]);
    }
  }
};

/// One product of operands rounded to 11 bits, which has no low halves to lift. The rounding can turn NaN into zero, so
/// nothing may rely on NaN spreading through it.
struct OneProduct {
  using Value = float;
  using Prompt = OneProduct;

  template <class AnyLift = NoLift>
  static __device__ void add(Fragment<float>& c, const Fragment<float>& a, const Square<float>& b,
                             const AnyLift& = {}) {
    const auto rounded = [](float x) { return __float_as_uint(x) + tf32_half_step; };
    ptx::mma_16x8x8(c.v, {rounded(a.v[0]), rounded(a.v[2]), rounded(a.v[1]), rounded(a.v[3])},
                    {rounded(b.v[0]), rounded(b.v[1])});
  }
};

template <class T>
using AccurateProduct = std::conditional_t<std::is_same_v<T, double>, Fp64Product, SplitProduct<>>;

}  // namespace gamhal::cuda::tile
