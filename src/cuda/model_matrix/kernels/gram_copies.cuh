// The copies by which a warp fills its part of a slab, on any GPU.
#pragma once

#include <algorithm>

#include "cuda/model_matrix/kernels/gram_task.cuh"
#include "cuda/primitives/ptx/partial_copy.cuh"

namespace gamhal::cuda::gram {

/// Starts copying columns of a group element by element. Columns beyond X are not copied, since they meet only results
/// that are dropped.
template <int Columns, bool ColMajor>
__device__ __forceinline__ void start_elements(double* group, const DeviceView<const double>& x, Index top, int left) {
  // A warp's copies follow the memory, and fall in distinct banks: down two columns, or along four rows.
  constexpr int height = ColMajor ? depth : 4;
  constexpr int width = warp_size / height;
  const int row = ColMajor ? lane_id() % height : lane_id() / width;
  const int col = ColMajor ? lane_id() / height : lane_id() % width;
  const int rows = static_cast<int>(std::clamp<Index>(x.rows - top, 0, Index{depth})) - row;
  const int cols = static_cast<int>(x.cols) - left - col;
  const double* corner = x.address(top + row, left + col);
  const Index stride = ColMajor ? x.col_stride : x.row_stride;
#pragma unroll 2
  for (int band = 0; band < Columns; band += 8) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int i = ColMajor ? 0 : k * height;
      const int j = ColMajor ? k * width : 0;
      ptx::copy_async_first<1>(group + band * depth + Slab::place(row + i, col + j),
                               corner + (ColMajor ? j : i) * stride, i < rows ? 1 : 0, band + j < cols);
    }
    corner += ColMajor ? 8 * stride : 8;
  }
}

template <int Columns>
__device__ __forceinline__ void start_columns(double* group, const DeviceView<const double>& x, Index top, int left) {
  x.row_stride == 1 ? start_elements<Columns, true>(group, x, top, left)
                    : start_elements<Columns, false>(group, x, top, left);
}

/// The group's weights and response.
__device__ __forceinline__ void start_vectors(Slab& slab, const GramJob& job, int group, Index top) {
  const int which = lane_id() / depth;
  const int row = lane_id() % depth;
  const DeviceView<const double>& vector = which == 0 ? job.weights : job.response;
  ptx::copy_async_first<1>(&slab.vectors[which][group][row], vector.address(top + row, 0),
                           top + row < vector.rows ? 1 : 0, vector.rows > 0);
}

/// Absent weights are ones. The block must synchronize after this.
template <class AnyRing>
__device__ __forceinline__ void fill_absent_weights(const GramJob& job, const AnyRing& ring) {
  if (job.weights.rows > 0 || thread_id() >= groups * depth) return;
  ring.for_each_slab([](Slab& slab) { slab.vectors[0][thread_id() / depth][thread_id() % depth] = 1; });
}

}  // namespace gamhal::cuda::gram
