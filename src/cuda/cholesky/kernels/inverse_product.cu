// WᵀW in place, summed in fp64. One kernel writes the product above the diagonal, where W has nothing to read, and a
// second mirrors it and sums the diagonal.
#include "cuda/cholesky/kernels/inverse.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;

/// A thread owns one element at a time: for matrices that would leave most of a tile empty.
template <class T>
__global__ void __launch_bounds__(threads) multiply_elements(DeviceView<T> w) {
  const Index n = w.rows;
  for (Index e = grid_thread_id(); e < n * n * w.batch; e += grid_threads()) {
    const Index i = e % n;
    const Index j = e / n % n;
    if (i >= j) continue;
    const auto member = w.member(e / n / n);
    double sum = 0;
    for (Index k = j; k < n; ++k) sum = fma(double{*member.address(k, i)}, double{*member.address(k, j)}, sum);
    *member.address(i, j) = static_cast<T>(sum);
  }
}

/// A block owns one tile at a time. The longest sums come first.
template <class T>
__global__ void __launch_bounds__(threads, 2) multiply_tiles(DeviceView<T> w, Index tasks) {
  const Index n = w.rows;
  for (Index task = blockIdx.x; task < tasks; task += gridDim.x) {
    const auto place = LowerPlace::numbered(static_cast<int>(task / w.batch));
    const auto transposed = w.member(task % w.batch).transposed();
    const auto band_from = [&](int top) {
      return tile::StridedBand<T>{.view = transposed.block(top, 0, tile::extent(n, top), n), .lowest_diagonal = top};
    };
    const int top = place.row * side;
    const int left = place.col * side;
    tile::RegisterTile<double> sum{};
    __syncthreads();
    tile::accumulate<tile::Fp64Product, threads>(sum, tile::Columns<T>{ptx::dynamic_shared<T>()}, band_from(top),
                                                 band_from(left), top,
                                                 static_cast<int>(round_up(n, tile::Pipeline<T>::depth)));
    sum.for_each([&](double value, int i, int j) {
      if (top + i < n && left + j < top + i) *transposed.address(top + i, left + j) = static_cast<T>(value);
    });
  }
}

/// A warp owns one column at a time.
template <class T>
__global__ void __launch_bounds__(threads) mirror_columns(DeviceView<T> w, Reporter reporter) {
  for (Index e = grid_thread_id() / warp_size; e < w.cols * w.batch; e += grid_threads() / warp_size) {
    const Index j = e % w.cols;
    const auto member = w.member(e / w.cols);
    double sum = 0;
    bool finite = true;
    for (Index i = j + lane_id(); i < w.rows; i += warp_size) {
      const double value = *member.address(i, j);
      sum = fma(value, value, sum);
      const T product = *member.address(j, i);
      *member.address(i, j) = product;
      finite = finite && isfinite(product);
    }
    const auto diagonal = static_cast<T>(warp_reduce(sum));
    if (lane_id() == 0) *member.address(j, j) = diagonal;
    if (!__all_sync(all_lanes, finite && isfinite(diagonal)) && lane_id() == 0) {
      report(reporter, e / w.cols, status_word::result_failure(Errc::not_finite));
    }
  }
}

}  // namespace

template <class T>
cudaError_t multiply_by_own_transpose(cudaStream_t stream, DeviceView<T> w, const Reporter& reporter) {
  constexpr std::size_t ring_bytes = sizeof(T) * tile::Columns<T>::stride * tile::Pipeline<T>::columns;
  const Index tiles = ceil_div(w.rows, side);
  const Index tasks = tiles * (tiles + 1) / 2 * w.batch;
  const cudaError_t status =
      w.rows <= side / 2
          ? launch(multiply_elements<T>, {stream, strided_grid(w.rows * w.cols * w.batch, threads), threads}, w)
          : launch(multiply_tiles<T>, {stream, strided_grid(tasks), threads, ring_bytes}, w, tasks);
  if (status != cudaSuccess) return status;
  return launch(mirror_columns<T>, {stream, strided_grid(w.cols * w.batch, threads / warp_size), threads}, w, reporter);
}

template cudaError_t multiply_by_own_transpose(cudaStream_t, DeviceView<float>, const Reporter&);
template cudaError_t multiply_by_own_transpose(cudaStream_t, DeviceView<double>, const Reporter&);

}  // namespace gamhal::cuda
