// A⁻¹ = U Uᵀ, where U = L⁻ᵀ. In both kernels a block owns one tile.
//
// Each row of tiles of U solves U Lᵀ = I from left to right, apart from the others. U is kept above the diagonal of the
// factor's own storage, but for its diagonal tiles and its last column of tiles, which do not fit there.
#include "cuda/kernels/cholesky/inverse.hpp"

#include "cuda/kernels/common/launch.cuh"
#include "cuda/kernels/common/results.cuh"
#include "cuda/kernels/tile/schedule.cuh"
#include "cuda/kernels/tile/strip.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
using Band = tile::Band<double>;
using Columns = tile::Columns<double>;
using Strip = tile::Strip<double>;

constexpr int threads = side / tile::fragment_rows * warp_size;
constexpr int ring_columns = tile::Pipeline<double>::columns;

constexpr Index tiles_of(const InverseJob& job) { return ceil_div(job.lower.rows, side); }
constexpr double* counters_of(const InverseJob& job) { return job.workspace + 2 * tiles_of(job) * side * side; }

/// The k-th tile on or below the diagonal, counting row by row.
struct Place {
  int row = 0;
  int col;

  __device__ explicit Place(int k) : col(k) {
    while (col > row) col -= ++row;
  }
};

__device__ int rows_in(const InverseJob& job, int row) { return tile::extent(job.lower.rows, Index{row} * side); }

/// Where tile (row, col) of U is.
__device__ DeviceView<double> upper_tile(const InverseJob& job, int row, int col) {
  const Index tiles = tiles_of(job);
  if (row < col && col + 1 < tiles) return job.lower.block(Index{row} * side, Index{col} * side, side, side);
  return DeviceView<double>::col_major(job.workspace + (row == col ? row : tiles + row) * side * side, side, side);
}

__device__ Band band_of(DeviceView<double> v) {
  return {v.data, static_cast<int>(v.col_stride), static_cast<int>(v.rows)};
}

/// sum += Σₖ U(row, k) B(k)ᵀ over [first, end), a run of evenly stored tiles at a time. `right(k)` gives B from tile k
/// on.
template <class Right>
__device__ __forceinline__ void add_products(Strip& sum, const InverseJob& job, int row, int first, int end,
                                             const Right& right) {
  const int last = static_cast<int>(tiles_of(job)) - 1;
  while (first < end) {
    const int count = first == row || first == last ? 1 : min(end, last) - first;
    const auto left = upper_tile(job, row, first);
    __syncthreads();
    tile::accumulate<tile::Fp64Product, threads>(sum, Columns{ptx::dynamic_shared<double>()}, band_of(left),
                                                 right(first), 0, count * side);
    first += count;
  }
}

/// Tickets go column by column, so a tile waits only for lower ones.
__global__ void __launch_bounds__(threads, 2) invert_tile(const __grid_constant__ InverseJob job) {
  int* const counters = reinterpret_cast<int*>(counters_of(job));
  const Place place(tile::take_ticket(counters));
  const int row = place.col;
  const int col = place.row;
  int* const finished = counters + 1 + row;  // The columns before this are final.

  const Index corner = Index{col} * side;
  const int size = rows_in(job, col);
  const Columns diagonal = Columns{ptx::dynamic_shared<double>()}.from(ring_columns);
  tile::start_gather<threads, double>(diagonal, job.lower.block(corner, corner, size, size), true);
  tile::finish_loads();
  tile::extend_with_identity(diagonal, size);
  tile::invert_squares(diagonal, diagonal);

  Strip x{};
  for (int done = row; done < col;) {
    const int ready = tile::wait_for(finished, done + 1, finished, done + 1);
    add_products(x, job, row, done, ready,
                 [&](int k) { return band_of(job.lower.block(corner, Index{k} * side, size, side)); });
    done = ready;
  }
  x.for_each(
      [&](double& value, int i, int j) { value = j < size ? static_cast<double>(row == col && i == j) - value : 0; });

  __syncthreads();
  tile::solve_strip<tile::Fp64Product>(x, diagonal, diagonal);
  const auto target = upper_tile(job, row, col);
  x.for_each([&](double value, int i, int j) { *target.address(i, j) = value; });
  tile::publish(finished, col + 1);
}

/// The longest sums come first.
__global__ void __launch_bounds__(threads, 3) multiply_tile(const __grid_constant__ InverseJob job) {
  const Place place(static_cast<int>(blockIdx.x));
  if (grid_thread_id() == 0) report_failed_factor(job.reporter, 0);
  Strip sum{};
  add_products(sum, job, place.row, place.row, static_cast<int>(tiles_of(job)),
               [&](int k) { return band_of(upper_tile(job, place.col, k)); });
  bool finite = true;
  sum.for_each([&](double value, int i, int j) {
    const Index row = Index{place.row} * side + i;
    const Index col = Index{place.col} * side + j;
    if (row >= job.out.rows || col > row) return;
    *job.out.address(row, col) = value;
    *job.out.address(col, row) = value;
    finite = finite && isfinite(value);
  });
  if (__syncthreads_or(finite ? 0 : 1) != 0 && thread_id() == 0) report_not_finite(job.reporter);
}

}  // namespace

cudaError_t invert_factor(cudaStream_t stream, const InverseJob& job) {
  constexpr std::size_t column_bytes = sizeof(double) * Columns::stride;
  const Index tiles = tiles_of(job);
  const dim3 grid(static_cast<unsigned>(tiles * (tiles + 1) / 2));
  cudaError_t status = cudaMemsetAsync(counters_of(job), 0, static_cast<std::size_t>(1 + tiles) * sizeof(int), stream);
  if (status == cudaSuccess)
    status = launch(invert_tile, {stream, grid, threads, (ring_columns + side) * column_bytes}, job);
  if (status == cudaSuccess) status = launch(multiply_tile, {stream, grid, threads, ring_columns * column_bytes}, job);
  return status;
}

}  // namespace gamhal::cuda
