#include "cuda/model_matrix/kernels/thin_products.hpp"

#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

/// A warp that reads along rows takes this many, so that they share its loads of B and W.
constexpr int rows_per_warp = 4;
/// For each thread: enough to saturate the memory with a few blocks on each multiprocessor.
constexpr int loads_in_flight = 16;

__device__ void write_result(const ThinProductJob& job, Index row, Index col, double sum) {
  double* target = job.out.address(row, col);
  write_finite(target, job.accumulate ? *target + sum : sum, job.reporter);
}

/// Adds terms k, k + Lanes, ... to each sum. All of A is loaded first, so that the loads are in flight together. Rows
/// and columns beyond the edge repeat the last, and are dropped.
template <int Count, int Lanes, int Rows, int Cols>
__device__ __forceinline__ void add_terms(const ThinProductJob& job, Index top, Index k, double (&sums)[Rows][Cols]) {
  double a[Rows][Count];
  double weights[Count];
#pragma unroll
  for (int t = 0; t < Count; ++t) {
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const Index row = std::min(top + r, job.a.rows - 1);
      a[r][t] = __ldg(Lanes == 1 ? job.a.data + row + (k + t) * job.a.col_stride
                                 : job.a.data + row * job.a.row_stride + k + t * Lanes);
    }
    weights[t] = job.weights.rows == 0 ? 1 : *job.weights.address(k + t * Lanes, 0);
  }
#pragma unroll
  for (int t = 0; t < Count; ++t) {
#pragma unroll
    for (int c = 0; c < Cols; ++c) {
      const double b = weights[t] * *job.b.address(k + t * Lanes, c == 0 ? 0 : std::min<Index>(c, job.b.cols - 1));
#pragma unroll
      for (int r = 0; r < Rows; ++r) sums[r][c] = fma(a[r][t], b, sums[r][c]);
    }
  }
}

/// `Lanes` threads own one part of the sums of `Rows` rows: one thread if A is column-major, and otherwise a warp.
template <int Lanes, int Rows, int Cols>
__global__ void __launch_bounds__(threads) multiply_rows(const __grid_constant__ ThinProductJob job, Index parts) {
  const Index bands = ceil_div(job.a.rows, Rows);
  const Index terms = round_up(ceil_div(job.a.cols, parts), Lanes);
  for (Index item = grid_thread_id() / Lanes; item < bands * parts; item += grid_threads() / Lanes) {
    const Index top = item % bands * Rows;
    const Index part = item / bands;
    double sums[Rows][Cols] = {};
    double totals[Rows][Cols] = {};
    constexpr int batch = loads_in_flight / Rows;
    const Index end = std::min(job.a.cols, (part + 1) * terms);
    Index k = part * terms + thread_id() % Lanes;
#pragma unroll 1
    for (; k + (batch - 1) * Lanes < end; k += batch * Lanes) {
      add_terms<batch, Lanes>(job, top, k, sums);
#pragma unroll
      for (int e = 0; e < Rows * Cols; ++e) {
        totals[e / Cols][e % Cols] = carried(totals[e / Cols][e % Cols], sums[e / Cols][e % Cols]);
      }
    }
#pragma unroll 1
    for (; k < end; k += Lanes) add_terms<1, Lanes>(job, top, k, sums);
#pragma unroll
    for (int e = 0; e < Rows * Cols; ++e) {
      const Index row = top + e / Cols;
      const int col = e % Cols;
      const double sum = warp_reduce<Lanes>(totals[e / Cols][col] + sums[e / Cols][col]);
      if (thread_id() % Lanes != 0 || row >= job.a.rows || col >= job.b.cols) continue;
      if (parts == 1) {
        write_result(job, row, col, sum);
      } else {
        job.workspace[(col * job.a.rows + row) * parts + part] = sum;
      }
    }
  }
}

/// A warp owns one element of the result.
__global__ void __launch_bounds__(threads) add_row_parts(const __grid_constant__ ThinProductJob job, Index parts) {
  const Index element = grid_thread_id() / warp_size;
  if (element >= job.out.rows * job.out.cols) return;
  LongSum share;
  for (Index part = lane_id(); part < parts; part += warp_size) share.add(job.workspace[element * parts + part]);
  const double sum = warp_reduce(share.total);
  if (lane_id() == 0) write_result(job, element % job.out.rows, element / job.out.rows, sum);
}

/// A thread owns one element of the result at a time, and its mirror.
__global__ void __launch_bounds__(threads) add_members(const __grid_constant__ PartsJob job) {
  for (Index e = grid_thread_id(); e < job.out.rows * job.out.cols; e += grid_threads()) {
    const Index i = e % job.out.rows;
    const Index j = e / job.out.rows;
    if (job.symmetric && i < j) continue;
    LongSum sum;
#pragma unroll 8
    for (Index part = 0; part < job.parts.batch; ++part) sum.add(*job.parts.address(i, j, part));
    if (job.accumulate) sum.add(*job.out.address(i, j));
    write_finite(job.out.address(i, j), sum.total, job.reporter);
    if (job.symmetric) *job.out.address(j, i) = sum.total;
  }
}

/// `Lanes` threads own one row.
template <int Lanes>
__global__ void __launch_bounds__(threads) sum_row_products(DeviceView<const double> a, DeviceView<const double> b,
                                                            DeviceView<double> out, Reporter reporter) {
  for (Index row = grid_thread_id() / Lanes; row < a.rows; row += grid_threads() / Lanes) {
    LongSum share;
#pragma unroll 8
    for (Index k = thread_id() % Lanes; k < a.cols; k += Lanes)
      share.add_product(*a.address(row, k), *b.address(row, k));
    const double sum = warp_reduce<Lanes>(share.total);
    if (thread_id() % Lanes == 0) write_finite(out.address(row, 0), sum, reporter);
  }
}

template <int Lanes, int Rows>
cudaError_t launch_rows(cudaStream_t stream, const ThinProductJob& job, Index parts) {
  const dim3 grid = strided_grid(ceil_div(job.a.rows, Rows) * parts, threads / Lanes);
  return launch(job.b.cols == 1 ? multiply_rows<Lanes, Rows, 1> : multiply_rows<Lanes, Rows, thin_product::width>,
                {stream, grid, threads}, job, parts);
}

}  // namespace

cudaError_t multiply_thin(cudaStream_t stream, const ThinProductJob& job) {
  const Index parts = thin_product::parts(job.a.rows, job.a.cols);
  const cudaError_t status = job.a.row_stride == 1 ? launch_rows<1, 1>(stream, job, parts)
                                                   : launch_rows<warp_size, rows_per_warp>(stream, job, parts);
  if (status != cudaSuccess || parts == 1) return status;
  return launch(add_row_parts, {stream, strided_grid(job.out.rows * job.out.cols, threads / warp_size), threads}, job,
                parts);
}

cudaError_t add_parts(cudaStream_t stream, const PartsJob& job) {
  return launch(add_members, {stream, strided_grid(job.out.rows * job.out.cols, threads), threads}, job);
}

cudaError_t dot_rows(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                     DeviceView<double> out, const Reporter& reporter) {
  const bool down = a.row_stride == 1;
  return launch(down ? sum_row_products<1> : sum_row_products<warp_size>,
                {stream, strided_grid(a.rows, down ? threads : threads / warp_size), threads}, a, b, out, reporter);
}

}  // namespace gamhal::cuda
