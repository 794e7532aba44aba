// The pivots of one panel. Each step finds the largest diagonal entry that is left, and of equals the first row; reads
// its column of the remainder; and subtracts the panel's earlier columns from that.
#include "cuda/indefinite/kernels/pivoted.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/cluster.cuh"
#include "cuda/primitives/ptx/warp_max.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::pivoted {
namespace {

/// A candidate within a cluster. Its name is its row, then its block, then its thread.
struct alignas(16) Bid {
  double value = 0;
  unsigned name = 0;

  static constexpr unsigned name_of(int row, int block, int thread) {
    return static_cast<unsigned>((row * max_cluster_blocks + block) * max_block_rows + thread);
  }
  [[nodiscard]] __device__ int block() const { return static_cast<int>(name / max_block_rows % max_cluster_blocks); }
  [[nodiscard]] __device__ int thread() const { return static_cast<int>(name % max_block_rows); }
};

/// No value is negative, so their bits compare as they do.
__device__ __forceinline__ Bid best_in_warp(Bid bid) {
  const auto high = static_cast<unsigned>(__double2hiint(bid.value));
  const auto low = static_cast<unsigned>(__double2loint(bid.value));
  const unsigned top_high = ptx::warp_max(high);
  const unsigned top_low = ptx::warp_max(high == top_high ? low : 0);
  const unsigned name = ~ptx::warp_max(high == top_high && low == top_low ? ~bid.name : 0);
  return {__hiloint2double(static_cast<int>(top_high), static_cast<int>(top_low)), name};
}

/// Successive steps alternate between two sides.
struct Mailbox {
  static constexpr int header = 2;
  /// From each block: its bid's value and name, then that thread's row of the panel.
  alignas(16) double from_blocks[2][max_cluster_blocks][header + max_width];
  Bid from_warps[2][max_block_rows / warp_size];
  ptx::PhaseBarrier arrivals[2];
};
static_assert(sizeof(Mailbox) <= mailbox_bytes);

struct ClusterJob {
  Workspace work;
  int first;
  ClusterShape shape;
};

/// Sends this block's bid and its row to every block, and gives the best of all the bids.
__device__ __forceinline__ Bid exchange(Mailbox& box, ClusterShape shape, int step, Bid bid, const double* row) {
  const int side = step % 2;
  const int length = Mailbox::header + step;
  double* const message = box.from_blocks[side][ptx::cluster_rank()];
  for (int k = lane_id(); k < length; k += warp_size) {
    const double header = k == 0 ? bid.value : __hiloint2double(0, static_cast<int>(bid.name));
    const double value = k < Mailbox::header ? header : row[k - Mailbox::header];
    for (int to = ptx::block_thread() / warp_size; to < shape.blocks; to += shape.threads / warp_size) {
      ptx::send(to, message + k, value, &box.arrivals[side]);
    }
  }
  if (ptx::block_thread() == 0) box.arrivals[side].arrive_expecting(shape.blocks * length * int{sizeof(double)});
  box.arrivals[side].wait_for_cluster(step / 2 % 2);
  const double* const from = box.from_blocks[side][min(lane_id(), shape.blocks - 1)];
  return best_in_warp({from[0], static_cast<unsigned>(__double2loint(from[1]))});
}

__device__ __forceinline__ double dot(const double* a, const double* b, int count) {
  double sums[2] = {};
#pragma unroll 4
  for (int k = 0; k + 1 < count; k += 2) {
    const auto left = *reinterpret_cast<const Pack<double>*>(a + k);
    const auto right = *reinterpret_cast<const Pack<double>*>(b + k);
    sums[0] = fma(left.v[0], right.v[0], sums[0]);
    sums[1] = fma(left.v[1], right.v[1], sums[1]);
  }
  if (count % 2 != 0) sums[0] = fma(a[count - 1], b[count - 1], sums[0]);
  return sums[0] + sums[1];
}

/// A thread owns one position, and keeps its row of the panel in shared memory. So a step costs one barrier, one
/// exchange between the blocks, and one trip to the L2 cache, which hides the sum.
__global__ void __launch_bounds__(max_block_rows) factor_in_cluster(const __grid_constant__ ClusterJob job) {
  const Workspace& work = job.work;
  if (*work.rank != job.first) return;
  Mailbox& box = *ptx::block_shared<Mailbox>();
  const auto row_of = [&](int thread) {
    return reinterpret_cast<double*>(ptx::block_shared<std::byte>() + mailbox_bytes) + thread * row_stride(work.width);
  };
  const bool clustered = job.shape.blocks > 1;
  const int thread = ptx::block_thread();
  const int block = clustered ? ptx::cluster_rank() : 0;
  const int position = job.first + block * job.shape.threads + thread;
  const bool inside = position < work.n();
  const int row = inside ? work.rows[position] : 0;
  double left = inside ? *work.storage.address(position, position) : 0;
  if (clustered) {
    if (thread == 0) {
      for (ptx::PhaseBarrier& barrier : box.arrivals) barrier.start(1);
      ptx::show_barriers_to_cluster();
    }
    __syncwarp();
    ptx::cluster_sync();
  }

  int own_step = -1;
  int step = 0;
  for (; step < work.width; ++step) {
    const bool open = inside && own_step < 0;
    Bid bid = best_in_warp({open && left > work.tolerance ? left : 0, Bid::name_of(row, block, thread)});
    if (lane_id() == 0) box.from_warps[step % 2][thread / warp_size] = bid;
    ptx::block_sync();
    bid = best_in_warp(box.from_warps[step % 2][min(lane_id(), job.shape.threads / warp_size - 1)]);
    const double* pivot_row = row_of(bid.thread());
    if (clustered) {
      bid = exchange(box, job.shape, step, bid, pivot_row);
      pivot_row = box.from_blocks[step % 2][bid.block()] + Mailbox::header;
    }
    if (bid.value == 0) break;

    const int pivot = job.first + bid.block() * job.shape.threads + bid.thread();
    if (position == pivot) own_step = step;
    double value = 0;
    if (open && position != pivot) {
      const double entry = symmetric_at(work.storage, position, pivot);
      const double scale = rsqrt(bid.value);
      value = (entry - dot(row_of(thread), pivot_row, step)) * scale;
      left = fma(-value, value, left);
      work.panel[Index{step} * work.n() + position] = value;
    }
    row_of(thread)[step] = value;
  }

  if (inside) work.steps[position] = own_step;
  if (own_step >= 0) {
    work.chosen[own_step] = position;
    work.diagonal[job.first + own_step] = sqrt(left);
    work.permutation[job.first + own_step] = row;
  }
  if (position == job.first) *work.rank = job.first + step;
  __syncwarp();
  if (clustered) ptx::cluster_rendezvous();
}

__device__ bool beats(const Candidate& a, const Candidate& b) {
  return a.value > b.value || (a.value == b.value && a.row < b.row);
}

__device__ Candidate best_in_block(Candidate own) {
  const double value = block_reduce(own.value, Largest{});
  const Index name = own.value == value ? Index{own.row} << 32 | own.position : INT64_MAX;
  const Index first = block_reduce(name, [](Index a, Index b) { return a < b ? a : b; });
  return {value, static_cast<int>(first >> 32), static_cast<int>(first)};
}

/// A thread owns one position, for one step. Its block leaves a candidate for the next launch, and step −1 does only
/// that.
__global__ void __launch_bounds__(launched_block_rows)
    factor_column(const __grid_constant__ Workspace work, int first, int step) {
  __shared__ double pivot_row[max_width];
  const auto position = static_cast<int>(first + grid_thread_id());
  const bool inside = position < work.n();
  const Candidate* const earlier = work.candidates + (step & 1) * gridDim.x;
  double left = 0;
  if (step < 0) {
    if (inside && *work.rank == first) {
      left = *work.storage.address(position, position);
      work.steps[position] = -1;
    }
  } else {
    Candidate pivot{};
    for (unsigned k = threadIdx.x; k < gridDim.x; k += blockDim.x)
      pivot = beats(earlier[k], pivot) ? earlier[k] : pivot;
    pivot = best_in_block(pivot);
    const auto panel = DeviceView<double>::col_major(work.panel, work.n(), work.width);
    if (pivot.value > 0 && thread_id() < step) pivot_row[thread_id()] = *panel.address(pivot.position, thread_id());
    __syncthreads();
    if (pivot.value > 0 && position == pivot.position) {
      work.steps[position] = step;
      work.chosen[step] = position;
      work.diagonal[first + step] = sqrt(pivot.value);
      work.permutation[first + step] = pivot.row;
      *work.rank = first + step + 1;
    } else if (pivot.value > 0 && inside && work.steps[position] < 0) {
      const double entry = symmetric_at(work.storage, position, pivot.position);
      double sum = 0;
#pragma unroll 16
      for (int k = 0; k < step; ++k) sum = fma(*panel.address(position, k), pivot_row[k], sum);
      const double value = (entry - sum) * rsqrt(pivot.value);
      *panel.address(position, step) = value;
      left = fma(-value, value, work.left[position]);
    }
  }
  if (inside) work.left[position] = left;
  const Candidate best =
      best_in_block(left > work.tolerance ? Candidate{left, work.rows[position], position} : Candidate{});
  if (thread_id() == 0) work.candidates[(~step & 1) * gridDim.x + blockIdx.x] = best;
}

}  // namespace

cudaError_t find_largest_cluster(std::size_t most_shared_bytes, int& blocks) {
  const Launch largest{nullptr, max_cluster_blocks, max_block_rows, most_shared_bytes};
  return ptx::find_largest_cluster(factor_in_cluster, largest, blocks);
}

cudaError_t factor_panel_in_cluster(cudaStream_t stream, const Workspace& work, int first, ClusterShape shape,
                                    std::size_t most_shared_bytes) {
  const Launch config{stream, 1, shape.threads, panel_shared_bytes(shape.threads, work.width), most_shared_bytes};
  return ptx::launch_clusters(factor_in_cluster, config, shape.blocks, ClusterJob{work, first, shape});
}

cudaError_t factor_panel_by_launches(cudaStream_t stream, const Workspace& work, int first) {
  const Launch config{stream, strided_grid(work.n() - first, launched_block_rows), launched_block_rows};
  cudaError_t status = cudaSuccess;
  for (int step = -1; step < work.width && first + step < work.n() && status == cudaSuccess; ++step) {
    status = launch(factor_column, config, work, first, step);
  }
  return status;
}

}  // namespace gamhal::cuda::pivoted
