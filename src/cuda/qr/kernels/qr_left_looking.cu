// Left-looking blocked QR in one launch. A cluster reads one block column into its registers, applies the panels to its
// left as they are published, factors its own panel, publishes that, and writes the block column back.
//
// Clusters take tickets from left to right, so each waits only for clusters that are already running.
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/block_reflector.cuh"
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

struct Task {
  int member;
  int block_column;
};

template <class T>
__device__ int block_column_count(const LeftLookingJob<T>& job) {
  return static_cast<int>(ceil_div(job.a.cols, tile_size));
}

template <class T>
class BlockColumn {
 public:
  __device__ BlockColumn(const LeftLookingJob<T>& job, BlockSpace<T>& space, Cluster<T>& cluster, Task task)
      : job_(&job), space_(&space), cluster_(&cluster), task_(task), first_(cluster.first_tile()) {}

  __device__ __forceinline__ void run() {
    window().load(held_, first_, cluster_->size());
    if (task_.block_column > 0) prefetch_v(0, first_);
    // Each inbox is memory that no rank uses for anything else until all have read it.
    static_assert(inbox_elements <= tile_elements);
    cluster_->use_inbox(space_->of_warp(0).w);
    scale_tiles(*cluster_, held_, job_->scaled_exponent);
    const int reflectors = static_cast<int>(job_->tau.rows);
    const int panels = (reflectors + tile_size - 1) / tile_size;
    const int updates = min(task_.block_column, panels);

    int ready = 0;
    for (int panel = 0; panel < updates; ++panel) {
      if (panel >= ready) {
        ready = min(await(panel), updates);
        fetch_m(panel);
#pragma unroll
        for (int s = 0; s < tiles_per_warp; ++s) fetch_v(panel, s, first_);
      }
      apply(panel, panel + 1 < ready);
      if (first_ == panel) retire();
    }
    cluster_->use_inbox(space_->w);
    if (task_.block_column < panels) factor(min(reflectors - task_.block_column * tile_size, tile_size));
#pragma unroll 1
    while (held_.count > 0) retire();
  }

 private:
  static constexpr int per_copy = 16 / sizeof(T);

  [[nodiscard]] __device__ Window<T> window() const {
    return {job_->a, afresh(task_.member), 0, job_->a.rows, Index{task_.block_column} * tile_size};
  }
  [[nodiscard]] __device__ int tiles() const { return (static_cast<int>(job_->a.rows) + tile_size - 1) / tile_size; }
  [[nodiscard]] __device__ auto& own_space() const { return space_->of_warp(cluster_->warp()); }

  /// A rank reads only what the same rank of another cluster wrote, so each has its own count of published panels.
  [[nodiscard]] __device__ int* progress() const {
    return job_->counters + 1 + task_.member * cluster_->ranks() + cluster_->rank();
  }
  [[nodiscard]] __device__ T* packed(int panel, int square) const {
    const int offset =
        static_cast<int>(packed_offset<Index>(panel, tiles(), cluster_->ranks())) + square * tile_elements;
    return job_->packed + task_.member * job_->packed_stride + offset;
  }
  [[nodiscard]] __device__ T* packed_m(int panel) const { return packed(panel, cluster_->rank()); }
  [[nodiscard]] __device__ T* packed_v(int panel, int tile) const {
    return packed(panel, cluster_->ranks() + tile - panel);
  }

  /// Waits for a panel, and gives how many have been published.
  [[nodiscard]] __device__ int await(int panel) const {
    if (ptx::block_thread() == 0) {
      int published = 0;
      while (published <= panel) published = ptx::load_acquire(progress());
      space_->panels_ready = published;
    }
    ptx::block_sync();
    return uniform(space_->panels_ready);
  }

  __device__ __forceinline__ void fetch_m(int panel) const {
    const T* source = packed_m(panel);
#pragma unroll 1
    for (int k = ptx::block_thread() * per_copy; k < tile_elements; k += cluster_->warps() * warp_size * per_copy) {
      ptx::copy_async_16(space_->m + k, source + k);
    }
  }

  /// Starts copying the tile that slot s has when `first` is the warp's first tile.
  __device__ __forceinline__ void fetch_v(int panel, int s, int first) const {
    const int tile = first + s * cluster_->size();
    if (tile >= tiles()) return;
    const T* source = packed_v(panel, tile) + lane_id() * per_copy;
    T* target = own_space().v + s * tile_elements + lane_id() * per_copy;
#pragma unroll
    for (int k = 0; k < tile_elements; k += warp_size * per_copy) ptx::copy_async_16(target + k, source + k);
  }

  __device__ __forceinline__ void prefetch_v(int panel, int first) const {
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      const int tile = first + s * cluster_->size();
      if (tile < tiles() && lane_id() == 0) {
        ptx::prefetch_bytes(reinterpret_cast<std::uintptr_t>(packed_v(panel, tile)), tile_elements * sizeof(T));
      }
    }
  }

  /// Applies a panel whose copies have been started, and if `fetch_next`, starts those of the next.
  __device__ __forceinline__ void apply(int panel, bool fetch_next) {
    const int next_first = first_ == panel ? first_ + cluster_->size() : first_;
    if (fetch_next) prefetch_v(panel + 1, next_first);
    ptx::commit_copies();
    ptx::wait_copies<0>();
    __syncwarp();
    Products<T>::project(held_, own_space().v, own_space().w);
    combine(*cluster_, *space_, space_->of_warp(0).w);
    if (fetch_next) fetch_m(panel + 1);
    Products<T>::subtract(held_, own_space().v, space_->z, [&](int s) {
      __syncwarp();
      if (fetch_next) fetch_v(panel + 1, s, next_first);
    });
  }

  /// Writes the warp's first tile, which is final, and moves the others up.
  __device__ __forceinline__ void retire() {
    const int below = (first_ - min(task_.block_column, tiles())) * tile_size;
    if (!unscale_tile(*cluster_, held_.tiles[0], below) && lane_id() == 0)
      report_not_finite(job_->status, task_.member);
    window().store(held_.tiles[0], first_);
#pragma unroll
    for (int s = 1; s < tiles_per_warp; ++s) held_.tiles[s - 1] = held_.tiles[s];
    held_.tiles[tiles_per_warp - 1] = {};
    --held_.count;
    first_ += cluster_->size();
  }

  __device__ __forceinline__ void factor(int steps) {
    const bool has_diagonal = first_ == task_.block_column;
    const T tau = Panel<T, 4, true>(*cluster_, held_, task_.block_column, has_diagonal, space_->m).factor(steps);
    if (task_.block_column + 1 < block_column_count(*job_)) publish(has_diagonal);
    if (has_diagonal && lane_column() < steps) {
      *job_->tau.address(task_.block_column * tile_size + lane_column(), 0, task_.member) = tau;
    }
  }

  __device__ __forceinline__ void publish(bool has_diagonal) {
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s >= held_.count) break;
      Products<T>::pack(held_.tiles[s], s == 0 && has_diagonal,
                        packed_v(task_.block_column, first_ + s * cluster_->size()));
    }
    ptx::block_sync();
    T* m = packed_m(task_.block_column);
    triangular_factor(space_->m, cluster_->warp(), cluster_->warps(),
                      [&](int row, T value) { m[m_index(row, lane_id())] = value; });
    ptx::block_sync();
    if (ptx::block_thread() == 0) ptx::store_release(progress(), task_.block_column + 1);
  }

  const LeftLookingJob<T>* job_;
  BlockSpace<T>* space_;
  Cluster<T>* cluster_;
  Task task_;
  int first_;  ///< The warp's first tile that is not final.
  WarpTiles<T> held_;
};

/// One block alone has a kernel of its own, which needs fewer registers and instructions.
template <class T, bool SeveralBlocks>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>) factor_block_column(LeftLookingJob<T> job) {
  auto& space = *ptx::block_shared<BlockSpace<T>>();
  const ClusterShape shape{SeveralBlocks ? max(job.cluster.ranks, 2) : 1, job.cluster.warps};
  if (ptx::block_thread() == 0 && (!SeveralBlocks || ptx::cluster_rank() == 0))
    space.ticket = atomicAdd(job.counters, 1);
  Cluster<T> cluster(space.reductions, shape);
  const int ticket = uniform(SeveralBlocks ? ptx::load_from(0, &space.ticket) : space.ticket);
  const int members = static_cast<int>(job.a.batch);
  BlockColumn<T>(job, space, cluster, {ticket % members, ticket / members}).run();
  cluster.leave();
}

}  // namespace

template <class T>
cudaError_t find_largest_cluster(int warps, int& blocks) {
  const Launch shape{nullptr, dim3(max_ranks), warps * warp_size, BlockSpace<T>::bytes(warps)};
  return ptx::find_largest_cluster(factor_block_column<T, true>, shape, blocks);
}

template <class T>
cudaError_t factor_left_looking(cudaStream_t stream, const LeftLookingJob<T>& job) {
  const auto clusters = static_cast<unsigned>(job.a.batch * ceil_div(job.a.cols, tile_size));
  const Launch shape{stream, dim3(clusters), job.cluster.warps * warp_size, BlockSpace<T>::bytes(job.cluster.warps),
                     BlockSpace<T>::bytes(job.most_warps)};
  return ptx::launch_clusters(job.cluster.ranks > 1 ? factor_block_column<T, true> : factor_block_column<T, false>,
                              shape, job.cluster.ranks, job);
}

template cudaError_t find_largest_cluster<float>(int, int&);
template cudaError_t find_largest_cluster<double>(int, int&);
template cudaError_t factor_left_looking(cudaStream_t, const LeftLookingJob<float>&);
template cudaError_t factor_left_looking(cudaStream_t, const LeftLookingJob<double>&);

}  // namespace gamhal::cuda::qr
