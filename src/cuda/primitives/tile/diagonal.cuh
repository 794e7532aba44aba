// The Cholesky factorization of one tile in shared memory, by four warps: the chain of pivots that bounds every solve.
//
// It goes `block` columns at a time. In the first two warps each thread solves a row of those columns. The other two
// keep the sums of the later columns' updates in registers. They hand over the next columns first, and add to the rest
// while those are being solved.
#pragma once

#include "cuda/primitives/ptx/barriers.cuh"
#include "cuda/primitives/tile/product.cuh"
#include "cuda/primitives/tile/square.cuh"

namespace gamhal::cuda::tile {

/// From this column on the second warp has no rows left, and takes no part.
inline constexpr int early_columns = side + block - warp_size;

namespace diagonal {

inline constexpr int solved_barrier = 1;
inline constexpr int updated_barrier = 2;

constexpr int threads_in_step(int left) { return left < early_columns ? block_threads : block_threads - warp_size; }

/// The columns of a step, before they are solved.
template <class T>
struct Panel {
  PanelRow<T> identity[block];
  PanelRow<T> rows[side];
};

/// The first eight threads solve the identity's rows, which gives the inverse. The others take the tile's, from the
/// square down. So the first step needs eight threads of the third warp too.
template <class T, class Output>
__device__ __forceinline__ void solve_rows(Columns<T> tile, const Panel<T>& panel, int size, Output& output) {
  const bool inverts = thread_id() < block;
  const int own = thread_id() - block;
  const PanelRow<T>* source = inverts ? &panel.identity[thread_id()] : &panel.rows[min(own, side - 1)];
  Corner place = inverts ? Corner{inverse_square(0).top + thread_id(), inverse_square(0).left} : Corner{own, 0};
#pragma unroll 1
  for (int left = 0;; left += block) {
    T x[block];
    solve_row(panel.rows + left, *source, x, tile.at(place.top, place.left), place.top < side, thread_id());
    const bool last = left + block >= size;
    const bool updates = thread_id() >= side;
    if (!last && !updates) ptx::arrive_at<solved_barrier>(threads_in_step(left));
    output.solved(place, x);
    if (last || updates) return;

    place = inverts ? Corner{left + thread_id(), left + block} : Corner{place.top + block, left + block};
    if (!inverts && place.top < side) source += block;
    ptx::wait_at<updated_barrier>(threads_in_step(left));
    if (left + block == early_columns && warp_id() == 1) {
      output.early_columns_solved();
      return;
    }
  }
}

/// Each of the last two warps has a band of fragments in the upper half of the tile, and one in the lower.
template <class Product, class T, class Rows>
__device__ __forceinline__ void update_columns(Columns<T> tile, Panel<T>& panel, int size, const Rows& tiny) {
  constexpr int blocks = side / block;
  const int top = warp_id() % 2 * fragment_rows;
  const int tops[2] = {top, top + side / 2};
  const auto reaches = [](int band, int col) { return band == 1 || col < side / 2; };
  Fragment<T> sums[2][blocks] = {};
#pragma unroll
  for (int left = 0; left + block < side; left += block) {
    const int next = left + block;
    if (next >= size) return;
    Fragment<T> before[2];
    Fragment<T> rows[2];
#pragma unroll
    for (int band = 0; band < 2; ++band) {
      if (reaches(band, next)) before[band] = Fragment<T>::load(tile, tops[band], next);
    }
    ptx::wait_at<solved_barrier>(threads_in_step(left));
    const auto next_rows = Square<T>::load(tile, next, left);
#pragma unroll
    for (int band = 0; band < 2; ++band) {
      if (reaches(band, next)) rows[band] = Fragment<T>::load(tile, tops[band], left);
    }
#pragma unroll
    for (int band = 0; band < 2; ++band) {
      if (!reaches(band, next)) continue;
      Fragment<T> updated = before[band] - sums[band][next / block];
      Product::Prompt::add(updated, rows[band], -next_rows, tiny.at(tops[band]));
      put_rows(panel.rows + tops[band], updated);
    }
    ptx::arrive_at<updated_barrier>(threads_in_step(left));
#pragma unroll
    for (int col = next + block; col < side; col += block) {
      const auto later_rows = Square<T>::load(tile, col, left);
#pragma unroll
      for (int band = 0; band < 2; ++band) {
        if (reaches(band, col)) Product::add(sums[band][col / block], rows[band], later_rows, tiny.at(tops[band]));
      }
    }
  }
}

}  // namespace diagonal

/// Factors the first `size` rows and columns. What lies beyond them or above the diagonal has no effect on L. Above the
/// diagonal it leaves garbage, and the inverse of each diagonal square where `inverse_square` says.
/// The block must be synchronized before, and is after.
///
/// `output.solved(place, x)` gets each `block` elements of a row as they are written, and some beyond the tile. Once
/// that is done for the early columns, the second warp calls `output.early_columns_solved()`, and may take its time.
template <class Product, class T, class Rows, class Output>
__device__ __forceinline__ void factor_diagonal(Columns<T> tile, int size, const Rows& tiny, Output& output) {
  __shared__ diagonal::Panel<T> panel;
  put_rows(panel.rows + warp_id() * fragment_rows, Fragment<T>::load(tile, warp_id() * fragment_rows, 0));
  if (thread_id() < block * block) {
    panel.identity[thread_id() / block][thread_id() % block] = thread_id() / block == thread_id() % block ? 1 : 0;
  }
  __syncthreads();
  if (warp_id() < 3) diagonal::solve_rows(tile, panel, size, output);
  if (warp_id() >= 2) diagonal::update_columns<Product>(tile, panel, size, tiny);
  __syncthreads();
}

/// Whether this thread finds a fault in row `thread_id() % side` of a finished tile of L: an element that is not
/// finite, or a pivot that is not positive. Success rests on this test of every element, and not on NaN reaching a
/// pivot.
template <int Threads = block_threads, class T>
__device__ __forceinline__ bool row_is_bad(Columns<T> tile, int rows, bool diagonal) {
  const int row = thread_id() % side;
  T zeros[2] = {};
#pragma unroll 8
  for (int k = 0; k < side * side / Threads; ++k) {
    const int col = thread_id() / side + k * (Threads / side);
    if (!diagonal || col <= row) zeros[k % 2] = fma(tile(row, col), T{0}, zeros[k % 2]);
  }
  return row < rows && (zeros[0] + zeros[1] != 0 || (diagonal && !(tile(row, row) > 0)));
}

}  // namespace gamhal::cuda::tile
