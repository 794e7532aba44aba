#include "cuda/indefinite/kernels/indefinite.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// In place of what is left of a pivot, for a row that has been chosen or can never be.
constexpr double retired = -1;

/// A thread owns one element at a time.
__global__ void __launch_bounds__(threads)
    damp_elements(DeviceView<const double> a, double damping, DeviceView<double> out) {
  for (Index e = grid_thread_id(); e < a.rows * a.cols; e += grid_threads()) {
    const Index i = e % a.rows;
    const Index j = e / a.rows;
    if (i < j) continue;
    double value = *a.address(i, j);
    if (i == j) {
      double size = fabs(value);
      for (Index k = 0; value == 0 && k < a.rows; ++k) size = fmax(size, fabs(symmetric_at(a, i, k)));
      value += damping * (size != 0 ? size : 1);
    }
    *out.address(i, j) = value;
  }
}

__device__ double root_of(const PivotingJob& job, Index i) { return sqrt(fmax(*job.a.address(i, i), 0.0)); }

/// Element (i, j) at unit diagonal, where both diagonal entries are positive.
__device__ double scaled(const PivotingJob& job, Index i, Index j) {
  return symmetric_at(job.a, i, j) / root_of(job, i) / root_of(job, j);
}

/// What is left of pivot i before column j. Even and odd columns read different halves of the workspace.
__device__ double left_of(const PivotingJob& job, Index j, Index i) {
  if (j == 0) return root_of(job, i) > 0 ? 1 : retired;
  return job.pivots_left[j % 2 * job.a.rows + i];
}

/// A block owns 32 rows of column j. Every block finds the same pivot: the largest, and of equals the first.
__global__ void __launch_bounds__(threads)
    factor_column(const __grid_constant__ PivotingJob job, Index j, double tolerance) {
  __shared__ double sums[warps][warp_size];
  const Index n = job.a.rows;
  double best = retired;
  Index pivot = n;
  if (j == 0 || job.order[j - 1] != no_index) {
    for (Index i = thread_id(); i < n; i += threads) {
      const double left = left_of(job, j, i);
      pivot = left > best ? i : pivot;
      best = fmax(best, left);
    }
  }
  const double largest = block_reduce(best, Largest{});
  pivot = block_reduce(best == largest ? pivot : n, [](Index a, Index b) { return a < b ? a : b; });
  if (grid_thread_id() == 0) job.order[j] = largest > tolerance ? pivot : no_index;
  if (largest <= tolerance) return;

  const Index i = Index{blockIdx.x} * warp_size + lane_id();
  double sum = 0;
#pragma unroll 8
  for (Index k = i < n ? warp_id() : j; k < j; k += warps)
    sum = fma(*job.factor.address(i, k), *job.factor.address(pivot, k), sum);
  sums[warp_id()][lane_id()] = sum;
  __syncthreads();
  if (warp_id() != 0 || i >= n) return;
  for (int warp = 1; warp < warps; ++warp) sum += sums[warp][lane_id()];
  const double left = left_of(job, j, i);
  double value = left == retired ? 0 : (scaled(job, i, pivot) - sum) / sqrt(largest);
  if (i == pivot) value = sqrt(largest);
  *job.factor.address(i, j) = value;
  job.pivots_left[(j + 1) % 2 * n + i] = i == pivot ? retired : fmax(retired, left - value * value);
}

/// A thread owns one element of L at a time, and for a dependent row the same element of the remainder.
__global__ void __launch_bounds__(threads)
    permute_and_verify(const __grid_constant__ PivotingJob job, Index rank, double limit, DeviceView<double> lower) {
  const Index n = job.a.rows;
  for (Index e = grid_thread_id(); e < n * n; e += grid_threads()) {
    const Index i = e % n;
    const Index j = e / n;
    const Index row = job.order[i];
    const Index col = job.order[j];
    if (lower.rows > 0) *lower.address(i, j) = j < rank ? *job.factor.address(row, j) * root_of(job, row) : 0;
    if (i < j) continue;
    const double entry = symmetric_at(job.a, row, col);
    if (!isfinite(entry)) report_not_finite(job.reporter);
    if (i < rank) continue;
    double sum = 0;
    for (Index k = 0; k < rank; ++k) sum = fma(*job.factor.address(row, k), *job.factor.address(col, k), sum);
    const bool has_scale = root_of(job, row) > 0 && root_of(job, col) > 0;
    if (has_scale ? !(fabs(scaled(job, row, col) - sum) <= limit) : entry != 0) {
      report(job.reporter, 0, status_word::result_failure(Errc::not_positive_definite, rank));
    }
  }
}

}  // namespace

cudaError_t add_damping(cudaStream_t stream, DeviceView<const double> a, double damping, DeviceView<double> out) {
  return launch(damp_elements, {stream, strided_grid(a.rows * a.cols, threads), threads}, a, damping, out);
}

cudaError_t choose_pivots(cudaStream_t stream, const PivotingJob& job, double tolerance) {
  cudaError_t status = cudaSuccess;
  for (Index j = 0; j < job.a.rows && status == cudaSuccess; ++j) {
    status = launch(factor_column, {stream, strided_grid(job.a.rows, warp_size), threads}, job, j, tolerance);
  }
  return status;
}

cudaError_t finish_pivoting(cudaStream_t stream, const PivotingJob& job, Index rank, double limit,
                            DeviceView<double> lower) {
  return launch(permute_and_verify, {stream, strided_grid(job.a.rows * job.a.cols, threads), threads}, job, rank, limit,
                lower);
}

}  // namespace gamhal::cuda
