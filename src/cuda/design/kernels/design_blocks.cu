// What a Design does to its sums, once the rows are done: folding, placing and constraining them.
#include "cuda/design/kernels/constraints.hpp"
#include "cuda/design/kernels/jobs.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::design {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// A thread owns one element of one fold.
__global__ void __launch_bounds__(threads) add_slots(double* workspace, Jobs<FoldJob> jobs) {
  for (Index item = grid_thread_id() / warp_size; item < jobs.items; item += grid_threads() / warp_size) {
    const FoldJob job = find_job(jobs, item);
    const Index per_fold = ceil_div(job.width, warp_size);
    const Fold fold = job.folds[(item - job.first_item) / per_fold];
    const Index e = (item - job.first_item) % per_fold * warp_size + lane_id();
    if (e >= job.width) continue;
    double* slots = workspace + job.data + e;
    double sum = slots[fold.target * job.width];
#pragma unroll 8
    for (Index k = 0; k < fold.count; ++k) sum += slots[(fold.first + k * fold.step) * job.width];
    slots[fold.target * job.width] = sum;
  }
}

/// A block owns adjacent elements of one block of sums.
template <bool Fetches>
__global__ void __launch_bounds__(threads) move_blocks(double* workspace, DeviceView<double> raw, Jobs<PlaceJob> jobs) {
  for (Index item = blockIdx.x; item < jobs.items; item += gridDim.x) {
    const PlaceJob job = find_job(jobs, item);
    const Index first = (item - job.first_item) * placed_elements;
    for (Index e = first + thread_id(); e < std::min(first + placed_elements, job.size); e += threads) {
      Index i = job.row;
      Index j = job.col;
      Index rest = e;
      for (int k = 0; k < job.digit_count; ++k) {
        const Digit digit = job.digits[k];
        i += rest % digit.size * digit.row_step;
        j += rest % digit.size * digit.col_step;
        rest /= digit.size;
      }
      if constexpr (Fetches) {
        workspace[job.data + e] = job.copies * *raw.address(i, j);
      } else if (i >= j) {
        *raw.address(i, j) += workspace[job.data + e];
      }
    }
  }
}

__device__ double input_at(const SparseJob& job, Index i, Index j) {
  if (i >= job.in.rows) return *job.hidden.address(i - job.in.rows, j);
  if (i < job.first || i >= job.end) return 0;
  if (!job.symmetric_in) return *job.in.address(i, j);
  return j < job.first || j >= job.end ? 0 : symmetric_at(job.in, i, j);
}

/// A warp owns adjacent elements of one row of the result, so its lanes walk the same entries. The warps of a block own
/// adjacent rows, which read the same lines of an input whose columns are contiguous.
__global__ void __launch_bounds__(threads) multiply_sparse_rows(const __grid_constant__ SparseJob job) {
  const Index down = ceil_div(job.out.rows, warps);
  for (Index tile = blockIdx.x; tile < down * ceil_div(job.out.cols, warp_size); tile += gridDim.x) {
    const Index i = tile % down * warps + warp_id();
    const Index j = tile / down * warp_size + lane_id();
    if (i >= job.out.rows || j >= job.out.cols || (job.symmetric_out && j < i)) continue;
    LongSum terms;
#pragma unroll 4
    for (Index k = job.a.starts[i]; k < job.a.starts[i + 1]; ++k) {
      terms.add_product(job.a.entries[k].value, input_at(job, job.a.entries[k].col, j));
    }
    double* target = job.symmetric_out ? job.out.address(j, i) : job.out.address(i, j);
    const double sum = job.adds ? terms.total + *target : terms.total;
    write_finite(target, sum, job.reporter);
    if (job.symmetric_out) *job.out.address(i, j) = sum;
  }
}

}  // namespace

cudaError_t fold_slots(const Call& call, const Jobs<FoldJob>& jobs) {
  return launch(add_slots, {call.stream, strided_grid(jobs.items, warps), threads}, call.workspace, jobs);
}

cudaError_t place_blocks(const Call& call, const Jobs<PlaceJob>& jobs) {
  return launch(move_blocks<false>, {call.stream, strided_grid(jobs.items), threads}, call.workspace, call.raw, jobs);
}

cudaError_t fetch_blocks(const Call& call, const Jobs<PlaceJob>& jobs) {
  return launch(move_blocks<true>, {call.stream, strided_grid(jobs.items), threads}, call.workspace, call.raw, jobs);
}

cudaError_t multiply_sparse(cudaStream_t stream, const SparseJob& job) {
  const Index tiles = ceil_div(job.out.rows, warps) * ceil_div(job.out.cols, warp_size);
  return launch(multiply_sparse_rows, {stream, strided_grid(tiles), threads}, job);
}

}  // namespace gamhal::cuda::design
