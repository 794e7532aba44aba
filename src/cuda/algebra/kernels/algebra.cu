#include "cuda/algebra/kernels/algebra.hpp"

#include <algorithm>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

using Input = DeviceView<const double>;

constexpr int threads = 256;
constexpr int warps = threads / warp_size;
/// Shorter pieces of a column would not repay the second launch.
constexpr Index least_piece = 2048;

__device__ __forceinline__ double at(Input view, Index i, Index j, double otherwise) {
  return view.rows == 0 ? otherwise : *view.address(i, j);
}

/// A thread owns one element at a time, so the output may be an input.
__global__ void __launch_bounds__(threads) combine_each(const __grid_constant__ CombineJob job) {
  for (Index e = grid_thread_id(); e < job.out.rows * job.out.cols; e += grid_threads()) {
    const Index j = e / job.out.rows;
    const Index i = e - j * job.out.rows;
    const double value = job.alpha * at(job.a, i, j, 1) * at(job.b, i, j, 1) + job.beta * at(job.c, i, j, 0);
    write_finite(job.out.address(i, j), job.root && isfinite(value) ? sqrt(fmax(value, 0.0)) : value, job.reporter);
  }
}

/// A warp owns one piece of one column at a time, and writes its sum to out(piece, column).
__global__ void __launch_bounds__(threads) dot_pieces(Input a, Input b, DeviceView<double> out, Reporter reporter) {
  for (Index e = grid_thread_id() / warp_size; e < out.rows * out.cols; e += grid_threads() / warp_size) {
    const Index piece = e % out.rows;
    const Index j = e / out.rows;
    LongSum share;
#pragma unroll 4
    for (Index i = piece * warp_size + lane_id(); i < a.rows; i += out.rows * warp_size) {
      share.add_product(*a.address(i, j), at(b, i, j, 1));
    }
    const double sum = warp_reduce(share.total);
    if (lane_id() == 0) write_finite(out.address(piece, j), sum, reporter);
  }
}

cudaError_t launch_dots(cudaStream_t stream, Input a, Input b, DeviceView<double> out, const Reporter& reporter) {
  return launch(dot_pieces, {stream, strided_grid(out.rows * out.cols, warps), threads}, a, b, out, reporter);
}

}  // namespace

cudaError_t combine_elements(cudaStream_t stream, CombineJob job) {
  if (job.out.row_stride != 1) {
    for (Input* view : {&job.a, &job.b, &job.c}) *view = view->transposed();
    job.out = job.out.transposed();
  }
  return launch(combine_each, {stream, strided_grid(job.out.rows * job.out.cols, threads), threads}, job);
}

cudaError_t dot_each_column(cudaStream_t stream, Input a, Input b, DeviceView<double> out, double* parts,
                            const Reporter& reporter) {
  const Index pieces = std::min(a.rows / least_piece, most_dot_parts / a.cols);
  if (pieces <= 1) return launch_dots(stream, a, b, out.transposed(), reporter);
  const auto sums = DeviceView<double>::col_major(parts, pieces, a.cols);
  const cudaError_t status = launch_dots(stream, a, b, sums, reporter);
  return status == cudaSuccess ? launch_dots(stream, sums, {}, out.transposed(), reporter) : status;
}

}  // namespace gamhal::cuda
