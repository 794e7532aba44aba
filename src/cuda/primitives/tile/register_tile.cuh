// A tile in registers: each of four warps holds 16 whole rows, so a triangular solve needs no barrier.
#pragma once

#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda::tile {

template <class T>
struct RegisterTile {
  static constexpr int blocks = side / block;
  Fragment<T> f[blocks];

  [[nodiscard]] static __device__ int top() { return warp_id() * fragment_rows; }

  /// Calls `visit(value, row, col)` for each element that this lane holds, with its place in the tile.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int b = 0; b < blocks; ++b) {
#pragma unroll
      for (int e = 0; e < 4; ++e) visit(f[b].v[e], top() + Fragment<T>::row(e), b * block + Fragment<T>::col(e));
    }
  }

  static __device__ __forceinline__ RegisterTile load(Columns<T> source) {
    RegisterTile loaded;
#pragma unroll
    for (int b = 0; b < blocks; ++b) loaded.f[b] = Fragment<T>::load(source, top(), b * block);
    return loaded;
  }

  __device__ __forceinline__ void store(Columns<T> target) const {
#pragma unroll
    for (int b = 0; b < blocks; ++b) f[b].store(target, top(), b * block);
  }
};

/// The rows of a tile-high band of a column-major matrix whose columns are 16-byte aligned.
template <class T>
struct Band {
  const T* data;
  int leading;
  int rows;
};

/// The shared memory of `accumulate`: a ring of slabs, each some columns of A and the same columns of B.
template <class T>
struct Pipeline {
  static constexpr int depth = 16;  ///< Columns in a slab.
  static constexpr int stages = 4;
  static constexpr int columns = stages * 2 * depth;
};

/// sum += A Bᵀ over columns [first, end), which are multiples of `side`. The block must be synchronized before.
template <class Product, int Threads, class T>
__device__ __forceinline__ void accumulate(RegisterTile<T>& sum, Columns<T> ring, Band<T> a, Band<T> b, int first,
                                           int end) {
  constexpr int depth = Pipeline<T>::depth;
  constexpr int stages = Pipeline<T>::stages;
  const auto slab = [&](int col) { return ring.from(col / depth % stages * 2 * depth); };
  const auto start = [&](int col) {
    if (col < end) {
      start_load<Threads, depth>(slab(col), a.data + Index{col} * a.leading, a.leading, a.rows);
      start_load<Threads, depth>(slab(col).from(depth), b.data + Index{col} * b.leading, b.leading, b.rows);
    }
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int col = first - (stages - 1) * depth; col < end; col += depth) {
    if (col >= first) {
      ptx::wait_copies<stages - 2>();
      __syncthreads();
    }
    start(col + (stages - 1) * depth);
    if (col < first) continue;
    const Columns<T> current = slab(col);
#pragma unroll
    for (int k = 0; k < depth; k += block) {
      const auto rows = Fragment<T>::load(current, RegisterTile<T>::top(), k);
#pragma unroll
      for (int j = 0; j < RegisterTile<T>::blocks; ++j)
        Product::add(sum.f[j], rows, Square<T>::load(current, j * block, depth + k));
    }
  }
}

/// Puts the inverse of each diagonal square of L where `solve_register_tile` needs it. `inverses` may be L's own tile.
/// A thread works out one column.
template <class T>
__device__ __forceinline__ void invert_squares(Columns<T> lower, Columns<T> inverses) {
  if (thread_id() >= side) return;
  const int left = thread_id() / block * block;
  const int unit = thread_id() % block;
  const Corner corner = inverse_square(left);
  const T reciprocal = T{1} / lower(thread_id(), thread_id());
  T w[block];
#pragma unroll
  for (int i = 0; i < block; ++i) w[i] = static_cast<T>(i == unit);
#pragma unroll
  for (int j = 0; j < block; ++j) {
    w[j] *= __shfl_sync(all_lanes, reciprocal, j, block);
#pragma unroll
    for (int i = j + 1; i < block; ++i) w[i] = fma(-lower(left + i, left + j), w[j], w[i]);
  }
#pragma unroll
  for (int j = 0; j < block; ++j) inverses(corner.top + unit, corner.left + j) = w[j];
}

/// Replaces X by X L⁻ᵀ. `inverses` holds those of L's diagonal squares, where `inverse_square` says. A product with an
/// inverse is not backward stable, so each is corrected once from its residual.
template <class Product, class T>
__device__ __forceinline__ void solve_register_tile(RegisterTile<T>& x, Columns<T> lower, Columns<T> inverses) {
  using Accurate = typename AccurateProduct<T>::Prompt;
#pragma unroll
  for (int j = 0; j < RegisterTile<T>::blocks; ++j) {
    const Corner corner = inverse_square(j * block);
    const auto inverse = Square<T>::load_transposed(inverses, corner.top, corner.left);
    Fragment<T> solved{};
    Accurate::add(solved, x.f[j], inverse);
    Accurate::add(x.f[j], -solved, Square<T>::load(lower, j * block, j * block).lower());
    Accurate::add(solved, x.f[j], inverse);
    x.f[j] = solved;
#pragma unroll
    for (int i = j + 1; i < RegisterTile<T>::blocks; ++i) {
      const auto below = Square<T>::load(lower, i * block, j * block);
      if (i == j + 1) {
        Product::Prompt::add(x.f[i], -solved, below);
      } else {
        Product::add(x.f[i], -solved, below);
      }
    }
  }
}

/// Subtracts X Xᵀ from the lower half of a tile. `copy` holds all of X. Warp w takes time in proportion to
/// w + 1.
template <class Product, class T>
__device__ __forceinline__ void subtract_gram(Columns<T> target, const RegisterTile<T>& x, Columns<T> copy) {
#pragma unroll 1
  for (int left = 0; left <= RegisterTile<T>::top(); left += fragment_rows) {
    Fragment<T> sums[2] = {};
#pragma unroll
    for (int k = 0; k < RegisterTile<T>::blocks; ++k) {
#pragma unroll
      for (int j = 0; j < 2; ++j) Product::add(sums[j], x.f[k], Square<T>::load(copy, left + j * block, k * block));
    }
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      (Fragment<T>::load(target, RegisterTile<T>::top(), left + j * block) - sums[j])
          .store(target, RegisterTile<T>::top(), left + j * block);
    }
  }
}

}  // namespace gamhal::cuda::tile
