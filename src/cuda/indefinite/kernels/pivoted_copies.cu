// Into and out of the pivoted factor's storage, and into and out of pivot order.
#include "cuda/indefinite/kernels/pivoted.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::pivoted {
namespace {

constexpr int threads = 256;
constexpr int side = 32;
constexpr int column_threads = 1024;

/// A block's tile of the lower triangle. A thread has one row, and every eighth column. A warp has 8 × 4 elements at a
/// time, which are whole sectors in either layout.
struct Tile {
  static constexpr int step = 8;
  int top;
  int left;
  int row;
  int first_col;

  static __device__ Tile of_block() {
    const auto place = LowerPlace::numbered(static_cast<int>(blockIdx.x));
    return {place.row * side, place.col * side, place.row * side + warp_id() / 2 * 8 + lane_id() % 8,
            place.col * side + warp_id() % 2 * 4 + lane_id() / 8};
  }
};

dim3 tile_grid(int n) {
  const Index tiles = ceil_div(n, side);
  return {static_cast<unsigned>(tiles * (tiles + 1) / 2)};
}

__global__ void __launch_bounds__(threads)
    load_tile(const __grid_constant__ Workspace work, DeviceView<const double> a, Reporter reporter) {
  __shared__ double roots[2 * side];
  const Tile tile = Tile::of_block();
  const int own = (thread_id() < side ? tile.top : tile.left) + thread_id() % side;
  if (thread_id() < 2 * side && own < work.n()) roots[thread_id()] = sqrt(fmax(*a.address(own, own), 0.0));
  if (grid_thread_id() == 0) *work.rank = 0;
  __syncthreads();
  const int i = tile.row;
  if (i >= work.n()) return;
  const double row_root = roots[i - tile.top];
  StatusWord failure = 0;
#pragma unroll
  for (int k = 0; k < side; k += Tile::step) {
    const int j = tile.first_col + k;
    if (j > i) break;
    const double entry = *a.address(i, j);
    const double col_root = roots[side + j - tile.left];
    const bool has_scale = row_root > 0 && col_root > 0;
    if (!has_scale && entry != 0) failure = max(failure, status_word::result_failure(Errc::not_positive_definite));
    if (!isfinite(entry)) failure = status_word::result_failure(Errc::not_finite);
    *work.storage.address(i, j) = !has_scale ? 0 : (i == j ? 1 : entry / row_root / col_root);
    if (i == j) {
      work.roots[i] = row_root;
      work.rows[i] = i;
    }
  }
  if (failure != 0) report(reporter, 0, failure);
}

/// A warp owns one dependent row, and counts those before it.
__global__ void __launch_bounds__(threads) list_dependent_rows(const __grid_constant__ Workspace work) {
  const int rank = *work.rank;
  const Index position = rank + grid_thread_id() / warp_size;
  if (position >= work.n()) return;
  const int row = work.rows[position];
  int before = 0;
  for (int k = rank + lane_id(); k < work.n(); k += warp_size) before += work.rows[k] < row ? 1 : 0;
  before = warp_reduce(before);
  if (lane_id() == 0) work.permutation[rank + before] = row;
}

/// L is read from above the diagonal, and the remainder by the thread that overwrites it.
__global__ void __launch_bounds__(threads)
    finish_tile(const __grid_constant__ Workspace work, double limit, DeviceView<double> lower, Reporter reporter) {
  const Tile tile = Tile::of_block();
  const int i = tile.row;
  if (i >= work.n()) return;
  const int rank = *work.rank;
  const int row = work.permutation[i];
  const double root = work.roots[row];
  double values[side / Tile::step] = {};
  bool semidefinite = true;
#pragma unroll
  for (int k = 0; k < side / Tile::step; ++k) {
    const int j = tile.first_col + k * Tile::step;
    if (j > i) break;
    if (j >= rank) {
      semidefinite = semidefinite && fabs(*work.storage.address(i, j)) <= limit;
    } else if (j == i) {
      values[k] = root * work.diagonal[j];
    } else {
      values[k] = root * *work.storage.address(j, work.positions[Index{j / work.width} * work.n() + row]);
    }
  }
#pragma unroll
  for (int k = 0; k < side / Tile::step; ++k) {
    const int j = tile.first_col + k * Tile::step;
    if (j > i) break;
    *work.storage.address(i, j) = i < rank ? values[k] : (i == j ? 1 : 0);
    if (lower.rows == 0) continue;
    if (j < i) *lower.address(j, i) = 0;
    *lower.address(i, j) = values[k];
  }
  if (!semidefinite) report(reporter, 0, status_word::result_failure(Errc::not_positive_definite));
}

/// A block owns one column at a time, and passes it through its own column of the scratch.
__global__ void __launch_bounds__(column_threads) permute_columns(const __grid_constant__ RowPermutation job) {
  double* const scratch = job.scratch.address(0, blockIdx.x);
  for (Index j = blockIdx.x; j < job.source.cols; j += gridDim.x) {
#pragma unroll 4
    for (Index i = thread_id(); i < job.source.rows; i += blockDim.x) {
      const double value = *job.source.address(i, j);
      scratch[job.undoes ? job.permutation[i] : i] = job.undoes && i >= job.rank ? 0 : value;
    }
    __syncthreads();
#pragma unroll 4
    for (Index i = thread_id(); i < job.source.rows; i += blockDim.x) {
      const double value = scratch[job.undoes ? i : job.permutation[i]];
      *job.target.address(i, j) = !job.undoes && i >= job.rank ? value * 0 : value;
    }
    __syncthreads();
  }
}

}  // namespace

cudaError_t load(cudaStream_t stream, const Workspace& work, DeviceView<const double> a, const Reporter& reporter) {
  return launch(load_tile, {stream, tile_grid(work.n()), threads}, work, a, reporter);
}

cudaError_t finish(cudaStream_t stream, const Workspace& work, double limit, DeviceView<double> lower,
                   const Reporter& reporter) {
  const cudaError_t status =
      launch(list_dependent_rows, {stream, strided_grid(work.n(), threads / warp_size), threads}, work);
  if (status != cudaSuccess) return status;
  return launch(finish_tile, {stream, tile_grid(work.n()), threads}, work, limit, lower, reporter);
}

cudaError_t permute_rows(cudaStream_t stream, const RowPermutation& job) {
  const Index blocks = job.source.cols < job.scratch.cols ? job.source.cols : job.scratch.cols;
  const Index wanted = round_up(job.source.rows, warp_size);
  return launch(permute_columns,
                {stream, strided_grid(blocks), static_cast<int>(wanted < column_threads ? wanted : column_threads)},
                job);
}

}  // namespace gamhal::cuda::pivoted
