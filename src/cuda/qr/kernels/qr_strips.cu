// Left-looking blocked QR in one launch. A team reads one strip into its registers, applies the panels to its left as
// they are published, factors its own panel, publishes that, and writes the strip back.
//
// Teams take tickets strip by strip, so each waits only for teams that are already running.
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/block_reflector.cuh"
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

struct Task {
  int member;
  int strip;
};

template <class T>
__device__ int strip_count(const StripsJob<T>& job) {
  return static_cast<int>(ceil_div(job.a.cols, tile_size));
}

template <class T>
class StripWorker {
 public:
  __device__ StripWorker(const StripsJob<T>& job, BlockSpace<T>& space, Team<T>& team, Task task)
      : job_(&job), space_(&space), team_(&team), task_(task), first_(team.first_tile()) {}

  __device__ __forceinline__ void run() {
    window().load(strip_, first_, team_->size());
    scale_strip(*team_, strip_, scaled_exponent(team_rows));
    const int reflectors = static_cast<int>(job_->tau.rows);
    const int panels = (reflectors + tile_size - 1) / tile_size;
    const int updates = min(task_.strip, panels);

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
    if (task_.strip < panels) factor(min(reflectors - task_.strip * tile_size, tile_size));
#pragma unroll 1
    while (strip_.count > 0) retire();
  }

 private:
  static constexpr int per_copy = 16 / sizeof(T);

  [[nodiscard]] __device__ Window<T> window() const {
    return {job_->a, task_.member, 0, job_->a.rows, Index{task_.strip} * tile_size};
  }
  [[nodiscard]] __device__ int tiles() const { return (static_cast<int>(job_->a.rows) + tile_size - 1) / tile_size; }
  [[nodiscard]] __device__ auto& own_space() const { return space_->of_warp(team_->warp()); }

  /// A rank reads only what the same rank of another team wrote, so each has its own count of published panels.
  [[nodiscard]] __device__ int* progress() const {
    return job_->counters + 1 + task_.member * team_->ranks() + team_->rank();
  }
  [[nodiscard]] __device__ T* packed(int panel, int square) const {
    const int offset = static_cast<int>(packed_offset(panel, tiles(), team_->ranks())) + square * tile_elements;
    return job_->packed + task_.member * job_->packed_stride + offset;
  }
  [[nodiscard]] __device__ T* packed_m(int panel) const { return packed(panel, team_->rank()); }
  [[nodiscard]] __device__ T* packed_v(int panel, int tile) const {
    return packed(panel, team_->ranks() + tile - panel);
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
    for (int k = ptx::block_thread() * per_copy; k < tile_elements; k += team_->warps() * warp_size * per_copy) {
      ptx::copy_async_16(space_->m + k, source + k);
    }
  }

  /// Starts copying the tile that slot s has when `first` is the warp's first tile.
  __device__ __forceinline__ void fetch_v(int panel, int s, int first) const {
    const int tile = first + s * team_->size();
    if (tile >= tiles()) return;
    const T* source = packed_v(panel, tile) + lane_id() * per_copy;
    T* target = own_space().v + s * tile_elements + lane_id() * per_copy;
#pragma unroll
    for (int k = 0; k < tile_elements; k += warp_size * per_copy) ptx::copy_async_16(target + k, source + k);
  }

  __device__ __forceinline__ void prefetch_v(int panel, int first) const {
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      const int tile = first + s * team_->size();
      if (tile < tiles() && lane_id() == 0) {
        ptx::prefetch_bytes(reinterpret_cast<std::uintptr_t>(packed_v(panel, tile)), tile_elements * sizeof(T));
      }
    }
  }

  /// Applies a panel whose copies have been started, and if `fetch_next`, starts those of the next.
  __device__ __forceinline__ void apply(int panel, bool fetch_next) {
    const int next_first = first_ == panel ? first_ + team_->size() : first_;
    if (fetch_next) prefetch_v(panel + 1, next_first);
    ptx::commit_copies();
    ptx::wait_copies<0>();
    __syncwarp();
    Products<T>::project(strip_, own_space().v, own_space().w);
    combine(*team_, *space_);
    if (fetch_next) fetch_m(panel + 1);
    Products<T>::subtract(strip_, own_space().v, space_->z, [&](int s) {
      __syncwarp();
      if (fetch_next) fetch_v(panel + 1, s, next_first);
    });
  }

  /// Writes the warp's first tile, which is final, and moves the others up.
  __device__ __forceinline__ void retire() {
    const int below = (first_ - min(task_.strip, tiles())) * tile_size;
    if (!unscale_tile(*team_, strip_.tiles[0], below) && lane_id() == 0) report_not_finite(job_->status, task_.member);
    window().store(strip_.tiles[0], first_);
#pragma unroll
    for (int s = 1; s < tiles_per_warp; ++s) strip_.tiles[s - 1] = strip_.tiles[s];
    strip_.tiles[tiles_per_warp - 1] = {};
    --strip_.count;
    first_ += team_->size();
  }

  __device__ __forceinline__ void factor(int steps) {
    const bool has_diagonal = first_ == task_.strip;
    const T tau = Panel<T, 4, true>(*team_, strip_, task_.strip, has_diagonal, space_->m).factor(steps);
    if (task_.strip + 1 < strip_count(*job_)) publish(has_diagonal);
    if (has_diagonal && lane_column() < steps) {
      *job_->tau.address(task_.strip * tile_size + lane_column(), 0, task_.member) = tau;
    }
  }

  __device__ __forceinline__ void publish(bool has_diagonal) {
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s >= strip_.count) break;
      Products<T>::pack(strip_.tiles[s], s == 0 && has_diagonal, packed_v(task_.strip, first_ + s * team_->size()));
    }
    ptx::block_sync();
    T* m = packed_m(task_.strip) + lane_id();
    triangular_factor(space_->m, team_->warp(), team_->warps(), [&](int row, T value) { m[row * tile_size] = value; });
    ptx::block_sync();
    if (ptx::block_thread() == 0) ptx::store_release(progress(), task_.strip + 1);
  }

  const StripsJob<T>* job_;
  BlockSpace<T>* space_;
  Team<T>* team_;
  Task task_;
  int first_;  ///< The warp's first tile that is not final.
  Strip<T> strip_;
};

template <class T>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>) factor_strip(StripsJob<T> job) {
  auto& space = *ptx::block_shared<BlockSpace<T>>();
  const bool clustered = job.team.ranks > 1;
  if (ptx::block_thread() == 0 && (!clustered || ptx::cluster_rank() == 0)) space.ticket = atomicAdd(job.counters, 1);
  Team<T> team(space.box, job.team);
  const int ticket = uniform(clustered ? ptx::load_from(0, &space.ticket) : space.ticket);
  const int members = static_cast<int>(job.a.batch);
  StripWorker<T>(job, space, team, {ticket % members, ticket / members}).run();
  team.leave();
}

}  // namespace

template <class T>
cudaError_t factor_strips(cudaStream_t stream, const StripsJob<T>& job) {
  const auto teams = static_cast<unsigned>(job.a.batch * ceil_div(job.a.cols, tile_size));
  const Launch shape{stream, dim3(teams), job.team.warps * warp_size, BlockSpace<T>::bytes(job.team.warps),
                     BlockSpace<T>::bytes(max_warps)};
  return ptx::launch_clusters(factor_strip<T>, shape, job.team.ranks, job);
}

template cudaError_t factor_strips(cudaStream_t, const StripsJob<float>&);
template cudaError_t factor_strips(cudaStream_t, const StripsJob<double>&);

}  // namespace gamhal::cuda::qr
