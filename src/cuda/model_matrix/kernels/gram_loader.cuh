// The four warps of the Gram kernel that bring X into shared memory, a group each.
#pragma once

#include <algorithm>

#include "cuda/model_matrix/kernels/gram_task.cuh"
#include "cuda/primitives/ptx/partial_copy.cuh"
#include "cuda/primitives/ptx/tensor_copy.cuh"

namespace gamhal::cuda::gram {

static_assert(depth == ptx::box_rows);

/// Keeps the blocks that run together at the same rows of X, so that each row comes from memory once and then from the
/// L2 cache. The card is at its power limit, so traffic costs time even where it is hidden.
///
/// No result depends on it. A block that waits in vain, since others share the GPU, goes on alone.
class Pacer {
 public:
  __device__ explicit Pacer(const GramJob& job) {
    const int wave = static_cast<int>(blockIdx.x) / job.multiprocessors;
    counters_ = job.pace + wave * wave_words;
    blocks_ = min(job.multiprocessors, static_cast<int>(gridDim.x) - wave * job.multiprocessors);
    // Some blocks have one slab more.
    laps_ =
        job.pace == nullptr ? 0 : static_cast<int>(job.x.rows / (fold(job.x.cols) * depth) / job.splits / lap_slabs);
  }

  /// At the start of a lap, waits until every block has started the one before. So two counters take turns.
  __device__ __forceinline__ void before_slab(int slab) {
    const int lap = slab / lap_slabs;
    if (slab % lap_slabs != 0 || lap >= laps_) return;
    for (int polls = 0; patient_ && ptx::load_relaxed(counters_ + (lap + 1) % 2) < (lap + 1) / 2 * blocks_;) {
      patient_ = ++polls < most_polls;
    }
    atomicAdd(counters_ + lap % 2, 1);
  }

 private:
  static constexpr int lap_slabs = 4;
  static constexpr int most_polls = 128;

  int* counters_;
  int blocks_;
  int laps_;
  bool patient_ = true;
};

/// Starts copying a group element by element. Columns beyond X are not copied, since they meet only results that are
/// dropped.
template <bool ColMajor>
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
  for (int band = 0; band < side; band += 8) {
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

/// The arrivals that fill a slot.
constexpr int fillers(bool by_boxes) { return groups * (warp_size + (by_boxes ? 1 : 0)); }

/// Absent weights are ones. The block must synchronize after this.
__device__ __forceinline__ void fill_absent_weights(const GramJob& job, const Ring& ring) {
  if (job.weights.rows > 0 || thread_id() >= groups * depth) return;
  ring.for_each_slab([](Slab& slab) { slab.vectors[0][thread_id() / depth][thread_id() % depth] = 1; });
}

template <bool ByBoxes>
__device__ __forceinline__ void load_slabs(const GramJob& job, const ptx::BoxMap& boxes, const Task& task, Ring ring) {
  const int group = warp_id() % groups;
  const int left = task.tile(group) * side;
  const int which = lane_id() / depth;
  const int row = lane_id() % depth;
  const DeviceView<const double>& vector = which == 0 ? job.weights : job.response;

  Pacer pacer(job);
  Index top = Index{task.split * task.fold + task.set(group)} * depth;
#pragma unroll 1
  for (int number = 0; number < task.slabs; ++number, top += job.splits * task.fold * depth) {
    if (group == 0 && lane_id() == 0) pacer.before_slab(number);
    __syncwarp();
    ring.produce([&](Slab& slab, ptx::PhaseBarrier& full) {
      if constexpr (ByBoxes) {
        if (lane_id() == 0) {
          full.arrive_expecting(sizeof(slab.x[group]));
          ptx::copy_box(slab.x[group], boxes, static_cast<int>(top), left, full);
        }
      } else if (job.x.row_stride == 1) {
        start_elements<true>(slab.x[group], job.x, top, left);
      } else {
        start_elements<false>(slab.x[group], job.x, top, left);
      }
      ptx::copy_async_first<1>(&slab.vectors[which][group][row], vector.address(top + row, 0),
                               top + row < vector.rows ? 1 : 0, vector.rows > 0);
    });
  }
  Ring::drain();
}

}  // namespace gamhal::cuda::gram
