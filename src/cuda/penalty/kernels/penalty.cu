#include "cuda/penalty/kernels/penalty.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// A thread owns one lower element and its mirror, so the output may be the input.
__global__ void __launch_bounds__(threads)
    add_blocks(DevicePenalties penalties, DeviceView<const double> xtwx, DeviceView<const double> lambda,
               DeviceView<double> out, Reporter reporter) {
  for (Index e = grid_thread_id(); e < out.rows * out.cols; e += grid_threads()) {
    const Index i = e % out.rows;
    const Index j = e / out.rows;
    if (i < j) continue;
    double sum = *xtwx.address(i, j);
    for (Index k = 0; k < penalties.count; ++k) {
      const DevicePenalty& block = penalties.blocks[k];
      const bool diagonal = block.matrix.cols == 1;
      if (j < block.first || i >= block.first + block.matrix.rows || (diagonal && i != j)) continue;
      sum = fma(*lambda.address(k, 0), *block.matrix.address(i - block.first, diagonal ? 0 : j - block.first), sum);
    }
    write_finite(out.address(i, j), sum, reporter);
    *out.address(j, i) = sum;
  }
}

/// (A B)(j, j), by a warp.
__device__ double column_dot(DeviceView<const double> a, DeviceView<const double> b, Index j) {
  LongSum sum;
#pragma unroll 4
  for (Index i = lane_id(); i < a.rows; i += warp_size) sum.add_product(symmetric_at(a, i, j), symmetric_at(b, i, j));
  return warp_reduce(sum.total);
}

/// A warp owns one column of one penalty at a time.
__global__ void __launch_bounds__(threads) dot_penalty_columns(DevicePenalties penalties, DeviceView<const double> a) {
  for (Index e = grid_thread_id() / warp_size; e < penalties.count * penalties.widest;
       e += grid_threads() / warp_size) {
    const DevicePenalty block = penalties.blocks[e / penalties.widest];
    const Index j = e % penalties.widest;
    const Index size = block.matrix.rows;
    if (j >= size) continue;
    const auto square = a.block(block.first, block.first, size, size);
    const double sum = block.matrix.cols == 1 ? *square.address(j, j) * *block.matrix.address(j, 0)
                                              : column_dot(square, block.matrix, j);
    if (lane_id() == 0) block.column_sums[j] = sum;
  }
}

/// A warp owns one penalty at a time.
__global__ void __launch_bounds__(threads)
    add_column_sums(DevicePenalties penalties, DeviceView<double> out, Reporter reporter) {
  for (Index k = grid_thread_id() / warp_size; k < penalties.count; k += grid_threads() / warp_size) {
    const DevicePenalty block = penalties.blocks[k];
    LongSum share;
    for (Index j = lane_id(); j < block.matrix.rows; j += warp_size) share.add(block.column_sums[j]);
    const double sum = warp_reduce(share.total);
    if (lane_id() == 0) write_finite(out.address(k, 0), sum, reporter);
  }
}

/// A warp owns one column at a time.
__global__ void __launch_bounds__(threads)
    dot_columns(DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> out, Reporter reporter) {
  for (Index j = grid_thread_id() / warp_size; j < a.cols; j += grid_threads() / warp_size) {
    const double sum = column_dot(a, b, j);
    if (lane_id() == 0) write_finite(out.address(j, 0), sum, reporter);
  }
}

}  // namespace

cudaError_t add_penalties(cudaStream_t stream, const DevicePenalties& penalties, DeviceView<const double> xtwx,
                          DeviceView<const double> lambda, DeviceView<double> out, const Reporter& reporter) {
  return launch(add_blocks, {stream, strided_grid(out.rows * out.cols, threads), threads}, penalties, xtwx, lambda, out,
                reporter);
}

cudaError_t trace_penalties(cudaStream_t stream, const DevicePenalties& penalties, DeviceView<const double> a,
                            DeviceView<double> out, const Reporter& reporter) {
  if (penalties.widest > 0) {
    const dim3 grid = strided_grid(penalties.count * penalties.widest, warps);
    const cudaError_t status = launch(dot_penalty_columns, {stream, grid, threads}, penalties, a);
    if (status != cudaSuccess) return status;
  }
  return launch(add_column_sums, {stream, strided_grid(penalties.count, warps), threads}, penalties, out, reporter);
}

cudaError_t product_diagonal(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                             DeviceView<double> out, const Reporter& reporter) {
  return launch(dot_columns, {stream, strided_grid(a.cols, warps), threads}, a, b, out, reporter);
}

}  // namespace gamhal::cuda
