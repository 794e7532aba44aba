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
template <class Product, class T, class AnyLift>
__device__ __forceinline__ void update(Columns<T> tile, int top, int left, int first, int end, const AnyLift& lift) {
  const Fragment<T> before = Fragment<T>::load(tile, top, left);
  Fragment<T> sum{};
#pragma unroll 2
  for (int k = first; k < end; k += block) {
    Product::add(sum, Fragment<T>::load(tile, top, k), Square<T>::load(tile, left, k), lift);
  }
  (before - sum).store(tile, top, left);
}

/// Factors the square at the corner of `square`, and sets x to the first row of `row` times its inverse transpose.
/// The row is first multiplied by `scale`.
template <bool Subnormals, class T>
__device__ __forceinline__ void factor_row(Columns<T> square, Columns<T> row, T (&x)[block], T scale = 1) {
  T l[block][block];  // By columns.
#pragma unroll
  for (int j = 0; j < block; ++j) {
#pragma unroll
    for (int i = j / pack_size<T> * pack_size<T>; i < block; i += pack_size<T>) {
      const auto pack = *reinterpret_cast<const Pack<T>*>(&square(i, j));
#pragma unroll
      for (int e = 0; e < pack_size<T>; ++e) l[j][i + e] = pack.v[e];
    }
    x[j] = Subnormals ? row(0, j) * scale : row(0, j);
  }
#pragma unroll
  for (int j = 0; j < block; ++j) {
    const T y = reciprocal_root<Subnormals>(l[j][j]);
    x[j] *= y;
#pragma unroll
    for (int i = j + 1; i < block; ++i) {
      l[j][i] *= y;
#pragma unroll
      for (int k = j + 1; k <= i; ++k) l[k][i] = fma(-l[j][i], l[j][k], l[k][i]);
      x[i] = fma(-x[j], l[j][i], x[i]);
    }
  }
}

/// The same for the rare square that has a subnormal pivot, or rows of such different scales that a row of the identity
/// overflows on the way to the inverse. Row `unit` of the identity starts at the scale of that row of the square.
template <class T>
__device__ __forceinline__ void factor_extreme_row(Columns<T> square, Columns<T> row, T (&x)[block], int unit) {
  const T diagonal = unit >= 0 && unit < block ? square(unit, unit) : T{1};
  const T reciprocal = reciprocal_root(diagonal);
  factor_row<true>(square, row, x, diagonal * reciprocal);
#pragma unroll
  for (T& value : x) value *= reciprocal;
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

/// The `block` columns that one step of `factor_diagonal` has finished.
template <class T>
struct FinishedColumns {
  Columns<T> tile;
  Columns<T> aside;
  int left;

  /// By one warp: as `tile::store`, into a whole tile of `size` rows and columns.
  __device__ __forceinline__ void store(T* target, int leading, int size) const {
    constexpr int packs = side / pack_size<T>;
    const int row = lane_id() % packs * pack_size<T>;
    const Columns<T> source = row / block * block == left ? aside : tile.from(left);
#pragma unroll
    for (int step = 0; step < block; step += warp_size / packs) {
      const int col = step + lane_id() / packs;
      const auto pack = *reinterpret_cast<const Pack<T>*>(&source(row, col));
      if (row < size && left + col < size) *reinterpret_cast<Pack<T>*>(target + (row + (left + col) * leading)) = pack;
    }
  }
};

/// Factors the first `size` rows and columns. What lies beyond them or above the diagonal has no effect on L. Above the
/// diagonal it leaves garbage, and the inverse of each diagonal square where `inverse_square` says.
/// The block must be synchronized before, and is after.
///
/// After each step, the last warp, which has time to spare, calls `finished` with its `FinishedColumns`.
template <class Product, class T, class Rows = NoLift, class Finished = Nothing>
__device__ __forceinline__ void factor_diagonal(Columns<T> tile, int size, const Rows& tiny = {},
                                                const Finished& finished = {}) {
  __shared__ Pack<T> aside_memory[block * Columns<T>::stride / pack_size<T>];
  const Columns<T> aside{reinterpret_cast<T*>(aside_memory)};
  const int own_top = warp_id() * fragment_rows;
  diagonal::Role<T> role(tile, aside);
  const auto own_lift = tiny.at(own_top);
  Columns<T> square = tile;
  Columns<T> own_rows = Fragment<T>::lane_corner(tile.at(own_top, 0));
  Columns<T> next_rows = Fragment<T>::lane_corner(tile.at(block, 0));
#pragma unroll 1
  for (int left = 0;; left += block) {
    const int next = left + block;
    if (thread_id() < side + block - left) {
      T x[block];
      diagonal::factor_row<false>(square, role.source, x);
      if (!isfinite(x[block - 1])) [[unlikely]] {
        diagonal::factor_extreme_row(square, role.source, x, thread_id() - block);
      }
#pragma unroll
      for (int j = 0; j < block; ++j) role.target(0, j) = x[j];
    } else if (thread_id() >= side && left > 0 && next < size) {
      const int first_top = (next / fragment_rows + warp_id() - side / warp_size) * fragment_rows;
#pragma unroll 1
      for (int top = first_top; top < side; top += 2 * fragment_rows)
        diagonal::update<Product>(tile, top, next, 0, left, tiny.at(top));
    }
    __syncthreads();
    const auto announce = [&] {
      if (warp_id() == block_threads / warp_size - 1) finished(FinishedColumns<T>{tile, aside, left});
    };
    if (next >= size) {
      announce();
      break;
    }
    if (own_top + fragment_rows > next) {
      Fragment<T> updated = Fragment<T>::load_at(own_rows.from(block));
      Product::Prompt::add(updated, Fragment<T>::load_at(own_rows), -Square<T>::load_at(next_rows), own_lift);
      updated.store_at(own_rows.from(block));
    }
    role.advance();
    square = square.at(block, block);
    own_rows = own_rows.from(block);
    next_rows = next_rows.at(block, block);
    __syncthreads();
    announce();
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

/// Whether this thread finds a fault in row `thread_id() % side` of a finished tile of L: an element that is not
/// finite, or a pivot that is not positive. Success rests on this test of every element, and not on NaN reaching a
/// pivot.
template <class T>
__device__ __forceinline__ bool row_is_bad(Columns<T> tile, int rows, bool diagonal) {
  const int row = thread_id() % side;
  T zeros[2] = {};
#pragma unroll 8
  for (int k = 0; k < side * side / block_threads; ++k) {
    const int col = thread_id() / side + k * (block_threads / side);
    if (!diagonal || col <= row) zeros[k % 2] = fma(tile(row, col), T{0}, zeros[k % 2]);
  }
  return row < rows && (zeros[0] + zeros[1] != 0 || (diagonal && !(tile(row, row) > 0)));
}

}  // namespace gamhal::cuda::tile
