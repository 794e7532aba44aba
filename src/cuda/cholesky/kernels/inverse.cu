// A⁻¹ = U Uᵀ, where U = L⁻ᵀ. In both kernels a block owns one tile.
//
// U is kept above the diagonal of the factor's own storage, but for its diagonal tiles and its last column of tiles,
// which do not fit there.
#include "cuda/cholesky/kernels/inverse.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/tile/inverse.cuh"

namespace gamhal::cuda {
namespace {

using tile::band_of;
using tile::side;
using Columns = tile::Columns<double>;
using RegisterTile = tile::RegisterTile<double>;

constexpr int threads = tile::block_threads;

constexpr Index tiles_of(const InverseJob& job) { return ceil_div(job.lower.rows, side); }
constexpr double* counters_of(const InverseJob& job) { return job.workspace + 2 * tiles_of(job) * side * side; }

/// Where tile (row, col) of U is.
__device__ DeviceView<double> upper_tile(const InverseJob& job, int row, int col) {
  const Index tiles = tiles_of(job);
  if (row < col && col + 1 < tiles) return job.lower.block(Index{row} * side, Index{col} * side, side, side);
  return DeviceView<double>::col_major(job.workspace + (row == col ? row : tiles + row) * side * side, side, side);
}

/// sum += Σₖ U(row, k) B(k)ᵀ over [first, end), a run of evenly stored tiles at a time. `right(k)` gives B from tile k
/// on.
template <int Stages, class Right>
__device__ __forceinline__ void add_products(RegisterTile& sum, const InverseJob& job, int row, int first, int end,
                                             const Right& right) {
  const int last = static_cast<int>(tiles_of(job)) - 1;
  while (first < end) {
    const int count = first == row || first == last ? 1 : min(end, last) - first;
    const auto left = upper_tile(job, row, first);
    __syncthreads();
    tile::accumulate<tile::Fp64Product, threads, Stages>(sum, Columns{ptx::dynamic_shared<double>()}, band_of(left),
                                                         right(first), 0, count * side);
    first += count;
  }
}

/// Tickets go column by column, so a tile waits only for lower ones.
template <int Stages>
__global__ void __launch_bounds__(threads, 2) invert_tile(const __grid_constant__ InverseJob job) {
  int* const counters = reinterpret_cast<int*>(counters_of(job));
  const auto place = LowerPlace::numbered(tile::take_ticket(counters));
  const int row = place.col;
  const int col = place.row;
  const Index top = Index{col} * side;
  const auto band_from = [&](int k) {
    return band_of(job.lower.block(top, Index{k} * side, tile::extent(job.lower.rows, top), side));
  };
  tile::solve_inverse_tile<double, Stages>(
      job.lower, row, col, counters + 1 + row, upper_tile(job, row, col),
      [&](RegisterTile& sum, int first, int end) { add_products<Stages>(sum, job, row, first, end, band_from); });
}

/// The longest sums come first.
__global__ void __launch_bounds__(threads, 3) multiply_tile(const __grid_constant__ InverseJob job) {
  const auto place = LowerPlace::numbered(static_cast<int>(blockIdx.x));
  if (grid_thread_id() == 0) report_failed_factor(job.reporter, 0);
  RegisterTile sum{};
  add_products<tile::full_stages>(sum, job, place.row, place.row, static_cast<int>(tiles_of(job)),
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

template <int Stages>
cudaError_t invert_tiles(cudaStream_t stream, dim3 grid, const InverseJob& job) {
  return launch(invert_tile<Stages>, {stream, grid, threads, tile::inverse_shared_bytes<double, Stages>}, job);
}

}  // namespace

cudaError_t invert_factor(cudaStream_t stream, const InverseJob& job) {
  constexpr std::size_t ring_bytes = sizeof(double) * Columns::stride * tile::Pipeline<double>::columns;
  const Index tiles = tiles_of(job);
  const dim3 grid(static_cast<unsigned>(tiles * (tiles + 1) / 2));
  cudaError_t status = cudaMemsetAsync(counters_of(job), 0, static_cast<std::size_t>(1 + tiles) * sizeof(int), stream);
  const auto invert = job.short_pipeline ? invert_tiles<tile::short_stages> : invert_tiles<tile::full_stages>;
  if (status == cudaSuccess) status = invert(stream, grid, job);
  if (status == cudaSuccess) status = launch(multiply_tile, {stream, grid, threads, ring_bytes}, job);
  return status;
}

}  // namespace gamhal::cuda
