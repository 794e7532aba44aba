// The Cholesky factorization of one tile in shared memory, by four warps: the chain of pivots that bounds every solve.
//
// It goes `block` columns at a time. In two warps each thread owns a row, and factors the block's diagonal square for
// itself in registers, so no pivot waits for a shuffle or a barrier. Meanwhile the other two warps bring the next block
// up to date on tensor cores. Only the product with the newest block lies between one square and the next.
#pragma once

#include "cuda/primitives/tile/pivot.cuh"
#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda::tile {

namespace diagonal {

/// Subtracts from the fragment at (top, left) the products of its rows and columns over columns [first, end).
template <class Product, class T>
__device__ __forceinline__ void update(Columns<T> tile, int top, int left, int first, int end) {
  const Fragment<T> before = Fragment<T>::load(tile, top, left);
  Fragment<T> sum{};
#pragma unroll 2
  for (int k = first; k < end; k += block) {
    Product::add(sum, Fragment<T>::load(tile, top, k), Square<T>::load(tile, left, k));
  }
  (before - sum).store(tile, top, left);
}

/// Factors the square at the corner of `square`, and sets x to the first row of `row` times its inverse transpose.
/// Returns whether every pivot had a root.
template <bool Subnormals, class T>
__device__ __forceinline__ bool factor_row(Columns<T> square, Columns<T> row, T (&x)[block]) {
  T l[block][block];  // By columns.
#pragma unroll
  for (int j = 0; j < block; ++j) {
#pragma unroll
    for (int i = j / pack_size<T> * pack_size<T>; i < block; i += pack_size<T>) {
      const auto pack = *reinterpret_cast<const Pack<T>*>(&square(i, j));
#pragma unroll
      for (int e = 0; e < pack_size<T>; ++e) l[j][i + e] = pack.v[e];
    }
    x[j] = row(0, j);
  }
  T y = 0;
#pragma unroll
  for (int j = 0; j < block; ++j) {
    y = reciprocal_root<Subnormals>(l[j][j]);
    x[j] *= y;
#pragma unroll
    for (int i = j + 1; i < block; ++i) {
      l[j][i] *= y;
#pragma unroll
      for (int k = j + 1; k <= i; ++k) l[k][i] = fma(-l[j][i], l[j][k], l[k][i]);
      x[i] = fma(-x[j], l[j][i], x[i]);
    }
  }
  return y > 0;
}

/// The row that a thread solves in each step. The first eight threads take the square's own rows, which go aside until
/// nobody reads the square any more. The next eight take the identity's, which gives the inverse. The rest take the
/// rows below. A lone warp pays several cycles for each instruction, so the roles are settled before the loop.
template <class T>
struct Role {
  static constexpr int diagonal_step = block * (Columns<T>::stride + 1);
  static constexpr int identity_left = side - block;  ///< In the first rows, where no update writes.

  Columns<T> source;
  Columns<T> target;
  int source_step = diagonal_step;
  int target_step = diagonal_step;

  __device__ Role(Columns<T> tile, Columns<T> aside) {
    const int unit = thread_id() - block;
    source = target = tile.at(unit, 0);
    if (unit < 0) {
      source = tile.at(thread_id(), 0);
      target = aside.at(thread_id(), 0);
      target_step = block;
    } else if (unit < block) {
      source = tile.at(unit, identity_left);
      source_step = 0;
      target = tile.at(inverse_square(0).top + unit, inverse_square(0).left);
      target_step = static_cast<int>(&tile(inverse_square(block).top + unit, inverse_square(block).left) - target.data);
#pragma unroll
      for (int j = 0; j < block; ++j) source(0, j) = static_cast<T>(j == unit);
    }
  }

  __device__ void advance() {
    source.data += source_step;
    target.data += target_step;
    target_step = thread_id() < block ? block : diagonal_step;
  }
};

}  // namespace diagonal

/// Factors the first `size` rows and columns. What lies beyond them or above the diagonal has no effect on L. Above the
/// diagonal it leaves garbage, and the inverse of each diagonal square where `inverse_square` says.
/// The block must be synchronized before, and is after.
template <class Product, class T>
__device__ __forceinline__ void factor_diagonal(Columns<T> tile, int size) {
  __shared__ T aside_memory[block * Columns<T>::stride];
  const Columns<T> aside{aside_memory};
  const int own_top = warp_id() * fragment_rows;
  diagonal::Role<T> role(tile, aside);
  Columns<T> square = tile;
  Columns<T> own_rows = Fragment<T>::lane_corner(tile.at(own_top, 0));
  Columns<T> next_rows = Fragment<T>::lane_corner(tile.at(block, 0));
#pragma unroll 1
  for (int left = 0;; left += block) {
    const int next = left + block;
    if (thread_id() < side + block - left) {
      T x[block];
      if (!diagonal::factor_row<false>(square, role.source, x)) [[unlikely]] {
        diagonal::factor_row<true>(square, role.source, x);
      }
#pragma unroll
      for (int j = 0; j < block; ++j) role.target(0, j) = x[j];
    } else if (thread_id() >= side && left > 0 && next < size) {
      const int first_top = (next / fragment_rows + warp_id() - side / warp_size) * fragment_rows;
#pragma unroll 1
      for (int top = first_top; top < side; top += 2 * fragment_rows)
        diagonal::update<Product>(tile, top, next, 0, left);
    }
    __syncthreads();
    if (next >= size) break;
    if (own_top + fragment_rows > next) {
      Fragment<T> updated = Fragment<T>::load_at(own_rows.from(block));
      Product::Prompt::add(updated, Fragment<T>::load_at(own_rows), -Square<T>::load_at(next_rows));
      updated.store_at(own_rows.from(block));
    }
    role.advance();
    square = square.at(block, block);
    own_rows = own_rows.from(block);
    next_rows = next_rows.at(block, block);
    __syncthreads();
  }
  const int row = thread_id() % side;
  if (row / block * block < size) {
#pragma unroll
    for (int j = 0; j < block; j += block_threads / side) {
      const int col = j + thread_id() / side;
      tile(row, row / block * block + col) = aside(row, col);
    }
  }
  __syncthreads();
}

}  // namespace gamhal::cuda::tile
