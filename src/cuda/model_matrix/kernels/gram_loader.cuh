// The four warps of Hopper's Gram kernel that bring X into shared memory, a group each.
#pragma once

#include "cuda/model_matrix/kernels/gram_copies.cuh"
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

/// The arrivals that fill a slot.
constexpr int fillers(bool by_boxes) { return groups * (warp_size + (by_boxes ? 1 : 0)); }

template <bool ByBoxes>
__device__ __forceinline__ void load_slabs(const GramJob& job, const ptx::BoxMap& boxes, const Task& task, Ring ring) {
  const int group = warp_id() % groups;
  const int left = task.tile(group) * side;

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
      } else {
        start_columns<side>(slab.x[group], job.x, top, left);
      }
      start_vectors(slab, job, group, top);
    });
  }
  Ring::drain();
}

}  // namespace gamhal::cuda::gram
