#include "cuda/primitives/copy.hpp"

#include <algorithm>
#include <bit>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;
constexpr int side = 64;
constexpr int identity_run = 1024;

template <class T>
__device__ T read(const CopyJob<T>& job, Index i, Index j, Index k) {
  const bool inside = i < job.source.rows && j < job.source.cols && (job.region == Region::all || i >= j);
  return inside ? *job.source.address(i, j, k) : T{0};
}

/// Returns whether the value is finite.
template <class T>
__device__ bool write(const CopyJob<T>& job, Index i, Index j, Index k, T value) {
  const bool inside = i < job.source.rows && j < job.source.cols && (job.region != Region::lower || i >= j);
  if (inside && job.target.data != nullptr) {
    const T* scales = job.scales + k * job.source.rows;
    const T scaled = job.scales == nullptr ? value : value * scales[i] * scales[j];
    T& target = *job.target.address(i, j, k);
    target = job.adds ? target + scaled : scaled;
  }
  return isfinite(value);
}

/// A thread owns one element at a time: for matrices too thin to fill a tile.
template <class T>
__global__ void __launch_bounds__(threads) copy_elements(CopyJob<T> job) {
  const Index rows = job.source.rows;
  const Index cols = job.source.cols;
  for (Index e = grid_thread_id(); e < rows * cols * job.source.batch; e += grid_threads()) {
    const Index i = e % rows;
    const Index j = e / rows % cols;
    const Index k = e / rows / cols;
    if (!write(job, i, j, k, read(job, i, j, k)) && job.if_not_finite != 0) report(job.reporter, k, job.if_not_finite);
  }
}

/// A block owns one tile at a time, and passes it through shared memory so that both sides are coalesced.
template <class T>
__global__ void __launch_bounds__(threads) copy_tiles(CopyJob<T> job) {
  __shared__ T tile[side][side + 1];
  const Index tile_rows = ceil_div(job.source.rows, side);
  const Index tile_cols = ceil_div(job.source.cols, side);
  const int along = thread_id() % side;
  for (Index t = blockIdx.x; t < tile_rows * tile_cols * job.source.batch; t += gridDim.x) {
    const Index top = t % tile_rows * side;
    const Index left = t / tile_rows % tile_cols * side;
    const Index k = t / tile_rows / tile_cols;
    if (job.region == Region::lower && top < left) continue;
#pragma unroll 8
    for (int across = thread_id() / side; across < side; across += threads / side) {
      const int i = job.source.row_stride == 1 ? along : across;
      const int j = job.source.row_stride == 1 ? across : along;
      tile[j][i] = read(job, top + i, left + j, k);
    }
    __syncthreads();
    bool finite = true;
    for (int across = thread_id() / side; across < side; across += threads / side) {
      const int i = job.target.row_stride == 1 ? along : across;
      const int j = job.target.row_stride == 1 ? across : along;
      finite = write(job, top + i, left + j, k, tile[j][i]) && finite;
    }
    if (__syncthreads_or(finite ? 0 : 1) != 0 && thread_id() == 0 && job.if_not_finite != 0) {
      report(job.reporter, k, job.if_not_finite);
    }
  }
}

/// `lanes` adjacent threads own a run of one column at a time, so that finding its place costs little.
template <class T>
__global__ void write_identity(DeviceView<T> target, int lanes) {
  const Index runs = ceil_div(target.rows, identity_run);
  for (Index k = grid_thread_id() / lanes; k < runs * target.cols * target.batch; k += grid_threads() / lanes) {
    const Index top = k % runs * identity_run;
    const Index j = k / runs % target.cols;
    T* const column = target.address(0, j, k / runs / target.cols);
    for (Index i = top + thread_id() % lanes; i < std::min(target.rows, top + identity_run); i += lanes) {
      column[i * target.row_stride] = i == j ? T{1} : T{0};
    }
  }
}

template <class T>
__global__ void write_addresses(DeviceView<T> view, T** pointers) {
  for (Index k = grid_thread_id(); k < view.batch; k += grid_threads()) pointers[k] = view.address(0, 0, k);
}

__global__ void write_zeros(StatusWord* words, Index count) {
  for (Index k = grid_thread_id(); k < count; k += grid_threads()) words[k] = 0;
}

__global__ void repeat_factor_failures(Index batch, Reporter reporter) {
  for (Index k = grid_thread_id(); k < batch; k += grid_threads()) report_failed_factor(reporter, k);
}

}  // namespace

template <class T>
cudaError_t copy_matrix(cudaStream_t stream, const CopyJob<T>& job) {
  const DeviceView<const T>& source = job.source;
  if (source.rows < side / 2 || source.cols < side / 2) {
    return launch(copy_elements<T>, {stream, strided_grid(source.rows * source.cols * source.batch, threads), threads},
                  job);
  }
  const Index tiles = ceil_div(source.rows, side) * ceil_div(source.cols, side) * source.batch;
  return launch(copy_tiles<T>, {stream, strided_grid(tiles), threads}, job);
}

template <class T>
cudaError_t set_identity(cudaStream_t stream, DeviceView<T> target) {
  if (target.row_stride != 1) target = target.transposed();
  const Index runs = ceil_div(target.rows, identity_run) * target.cols * target.batch;
  const auto lanes =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<Index>(target.rows, 1, warp_size))));
  return launch(write_identity<T>, {stream, strided_grid(runs, threads / lanes), threads}, target, lanes);
}

template <class T>
cudaError_t list_members(cudaStream_t stream, DeviceView<T> view, T** pointers) {
  return launch(write_addresses<T>, {stream, strided_grid(view.batch, threads), threads}, view, pointers);
}

cudaError_t clear_words(cudaStream_t stream, StatusWord* words, Index count) {
  return launch(write_zeros, {stream, strided_grid(count, 4 * threads), threads}, words, count);
}

cudaError_t report_failed_factors(cudaStream_t stream, Index batch, const Reporter& reporter) {
  return launch(repeat_factor_failures, {stream, strided_grid(batch, threads), threads}, batch, reporter);
}

cudaError_t find_code_capability(int& capability) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, repeat_factor_failures);
  capability = attributes.ptxVersion;
  return status;
}

template cudaError_t copy_matrix(cudaStream_t, const CopyJob<float>&);
template cudaError_t copy_matrix(cudaStream_t, const CopyJob<double>&);
template cudaError_t set_identity(cudaStream_t, DeviceView<float>);
template cudaError_t set_identity(cudaStream_t, DeviceView<double>);
template cudaError_t list_members(cudaStream_t, DeviceView<float>, float**);
template cudaError_t list_members(cudaStream_t, DeviceView<double>, double**);

}  // namespace gamhal::cuda
