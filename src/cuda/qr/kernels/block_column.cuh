// A task of the left-looking kernel that works in halves: where its block column and the published panels are.
#pragma once

#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/cluster.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {

struct Task {
  int member;
  int block_column;
};

__host__ __device__ inline int block_column_count(const LeftLookingJob<double>& job) {
  return static_cast<int>(ceil_div(job.a.cols, tile_size));
}

class BlockColumn {
 public:
  __device__ BlockColumn(const LeftLookingJob<double>& job, Cluster<double>& cluster, Task task)
      : job_(&job), cluster_(&cluster), task_(task) {}

  [[nodiscard]] __device__ const LeftLookingJob<double>& job() const { return *job_; }
  [[nodiscard]] __device__ Cluster<double>& cluster() const { return *cluster_; }
  [[nodiscard]] __device__ int index() const { return task_.block_column; }
  [[nodiscard]] __device__ int tiles() const { return (static_cast<int>(job_->a.rows) + tile_size - 1) / tile_size; }
  /// The panels to its left.
  [[nodiscard]] __device__ int updates() const {
    return min(index(), (static_cast<int>(job_->tau.rows) + tile_size - 1) / tile_size);
  }
  /// The reflectors of its own panel. There is none unless this is positive.
  [[nodiscard]] __device__ int steps() const {
    return min(static_cast<int>(job_->tau.rows) - updates() * tile_size, tile_size);
  }
  [[nodiscard]] __device__ int panel_rows() const { return static_cast<int>(job_->a.rows) - index() * tile_size; }
  [[nodiscard]] __device__ bool is_last() const { return index() + 1 == block_column_count(*job_); }

  [[nodiscard]] __device__ Window<double> window(int first_column) const {
    return {job_->a, afresh(task_.member), 0, job_->a.rows, Index{index()} * tile_size + first_column};
  }
  [[nodiscard]] __device__ double& tau(int j) const {
    return *job_->tau.address(index() * tile_size + j, 0, task_.member);
  }
  [[nodiscard]] __device__ double* packed_m(int panel) const { return packed(panel, cluster_->rank()); }
  [[nodiscard]] __device__ double* packed_v(int panel, int tile) const {
    return packed(panel, cluster_->ranks() + tile - panel);
  }

  /// Waits for a panel, and gives how many of the `updates` have been published. `word` is in shared memory.
  [[nodiscard]] __device__ int await(int panel, int& word) const {
    if (ptx::block_thread() == 0) {
      int published = 0;
      while (published <= panel) published = ptx::load_acquire(progress());
      word = published;
    }
    ptx::block_sync();
    return min(uniform(word), updates());
  }

  /// For all the block's threads, once they have written V and M. One of them waits for those writes.
  __device__ __forceinline__ void announce(int thread) const {
    ptx::block_sync();
    if (ptx::block_thread() == thread) ptx::store_release(progress(), index() + 1);
  }

  __device__ void report_not_finite() const { qr::report_not_finite(job_->status, task_.member); }

 private:
  /// A rank reads only what the same rank of another cluster wrote, so each has its own count of published panels.
  [[nodiscard]] __device__ int* progress() const {
    return job_->counters + 1 + task_.member * cluster_->ranks() + cluster_->rank();
  }
  [[nodiscard]] __device__ double* packed(int panel, int square) const {
    const int offset = packed_offset(panel, tiles(), cluster_->ranks()) + square * tile_elements;
    return job_->packed + task_.member * job_->packed_stride + offset;
  }

  const LeftLookingJob<double>* job_;
  Cluster<double>* cluster_;
  Task task_;
};

}  // namespace gamhal::cuda::qr
