// The operands of a long product: bands of up to `side` rows, which pass through shared memory a slab at a time.
#pragma once

#include <climits>

#include "cuda/primitives/tile/tile.cuh"

namespace gamhal::cuda::tile {

/// The shared memory of a long product: a ring of slabs, each some columns of A and the same columns of B.
template <class T, int Stages = full_stages>
struct Pipeline {
  static constexpr int depth = 16;  ///< Columns in a slab.
  static constexpr int columns = Stages * 2 * depth;
};

/// Of a column-major matrix whose columns are 16-byte aligned.
template <class T>
struct Band {
  const T* data;
  int leading;
  int rows;

  /// Starts copying the slab that begins at `col`.
  template <int Threads>
  __device__ __forceinline__ void start(Columns<T> target, int col) const {
    start_load<Threads, Pipeline<T>::depth>(target, data + Index{col} * leading, leading, rows);
  }
};

/// Of a view with any strides, even negative ones. It is zero outside the view, and outside the given diagonals.
template <class T>
struct StridedBand {
  DeviceView<const T> view;
  int lowest_diagonal = INT_MIN;  ///< The least column − row that is read.
  int highest_diagonal = INT_MAX;

  template <int Threads>
  __device__ __forceinline__ void start(Columns<T> target, int col) const {
    // Adjacent threads take adjacent elements.
    constexpr int depth = Pipeline<T>::depth;
    const bool down = view.row_stride == 1 || view.row_stride == -1;
    const int row = down ? thread_id() % side : thread_id() / depth;
    const int k = down ? thread_id() / side : thread_id() % depth;
    const int row_step = down ? 0 : Threads / depth;
    const int k_step = down ? Threads / side : 0;
    const T* from = view.address(row, col + k);
    const Index stride = row_step * view.row_stride + k_step * view.col_stride;
    constexpr int steps = side * depth / Threads;
    if (view.rows == side && col + depth <= view.cols && col - side >= lowest_diagonal &&
        col + depth <= highest_diagonal) {
      T* to = &target(row, k);
#pragma unroll
      for (int step = 0; step < steps; ++step, from += stride, to += row_step + k_step * Columns<T>::stride) {
        ptx::copy_async_element(to, from, true);
      }
      return;
    }
#pragma unroll 2
    for (int step = 0; step < steps; ++step, from += stride) {
      const int i = row + step * row_step;
      const int j = col + k + step * k_step;
      const bool inside = i < static_cast<int>(view.rows) && j < static_cast<int>(view.cols);
      ptx::copy_async_element(&target(i, j - col), from,
                              inside && j - i >= lowest_diagonal && j - i <= highest_diagonal);
    }
  }
};

}  // namespace gamhal::cuda::tile
