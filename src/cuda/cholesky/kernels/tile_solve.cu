// The solves for many right-hand sides. A block owns one tile of Xᵀ: 64 right-hand sides by 64 unknowns. Like a tile of
// the factorization, it sums its history on tensor cores as the tiles before it appear, and then solves against the
// diagonal tile.
//
// The back sweep is the forward one on the unknowns in reverse order, in which Lᵀ is lower triangular. fp32 data is
// multiplied in fp64, so the scale of a right-hand side does not matter.
#include "cuda/cholesky/kernels/following.cuh"
#include "cuda/cholesky/kernels/sweeps.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/inverse.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;

/// Xᵀ Lᵀ = Bᵀ.
template <class T>
struct Sweep {
  DeviceView<const T> lower;
  DeviceView<const T> b_transposed;
  DeviceView<T> x_transposed;
  DeviceView<double> logdet;
  int* counters;
  Reporter reporter;
  int* factor_flags;
};

template <class T>
DeviceView<T> with_columns_reversed(DeviceView<T> v) {
  v.data = v.address(0, v.cols - 1);
  v.col_stride = -v.col_stride;
  return v;
}

template <class T>
__device__ __forceinline__ void load_diagonal(tile::Columns<T> target, DeviceView<const T> square) {
  const tile::StridedBand<T> band{.view = square, .highest_diagonal = 0};
#pragma unroll 1
  for (int col = 0; col < side; col += tile::Pipeline<T>::depth) band.template start<threads>(target.from(col), col);
  tile::finish_loads();
  tile::extend_with_identity(target, static_cast<int>(square.rows));
  tile::invert_squares(target, target);
}

/// Returns whether what this thread wrote is finite.
template <class T>
__device__ __forceinline__ bool store_negated(const tile::RegisterTile<double>& x, DeviceView<T> target) {
  using Fragment = tile::Fragment<double>;
  T zero_if_finite = 0;
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    const int row = x.top() + Fragment::row(e);
    const int cols = row < target.rows ? static_cast<int>(target.cols) - Fragment::col(e) : 0;
    T* to = target.address(row, Fragment::col(e));
#pragma unroll
    for (int j = 0; j < tile::RegisterTile<T>::blocks; ++j, to += tile::block * target.col_stride) {
      const auto value = static_cast<T>(0 - x.f[j].v[e]);
      if (j * tile::block >= cols) continue;
      *to = value;
      zero_if_finite = fma(value, T{0}, zero_if_finite);
    }
  }
  return zero_if_finite == 0;
}

/// Tasks go tile of unknowns by tile of unknowns. One for each member comes first, for its status and log-determinant.
template <class T, int Stages>
__global__ void __launch_bounds__(threads, 2) solve_tile(const __grid_constant__ Sweep<T> job) {
  const auto batch = static_cast<int>(job.lower.batch);
  const int ticket = tile::take_ticket(job.counters) - batch;
  if (ticket < 0) {
    read_pivots(job.lower, ticket + batch, job.logdet, job.reporter);
    return;
  }
  const auto groups = static_cast<int>(ceil_div(job.x_transposed.rows, side));
  const int step = ticket / (batch * groups);
  const int chain = ticket % (batch * groups);
  const int member = chain / groups;
  int* const finished = job.counters + (1 + chain) * sweep_header_elements;
  const Index top = Index{chain % groups} * side;
  const Index left = Index{step} * side;
  const int rows = tile::extent(job.x_transposed.rows, top);
  const int size = tile::extent(job.lower.rows, left);

  const tile::Columns<T> ring{ptx::dynamic_shared<T>()};
  const tile::Columns<T> diagonal = ring.from(tile::Pipeline<T, Stages>::columns);
  if (job.factor_flags != nullptr)
    wait_for_factor(TileFlags::of(job.factor_flags, job.lower.rows, member).factored(step), side);
  load_diagonal(diagonal, job.lower.member(member).block(left, left, size, size));

  tile::BlockedSum<double> sum;
  tile::RegisterTile<double>& x = sum.running;
  x.for_each([&](double& value, int i, int j) {
    value = i < rows && j < size ? -*job.b_transposed.address(top + i, left + j, member) : 0;
  });
  sum.settle_first();
  const tile::StridedBand<T> known{job.x_transposed.member(member).block(top, 0, rows, left)};
  const tile::StridedBand<T> band{job.lower.member(member).block(left, 0, size, left)};
  // The sum is finished before its newest tile, which is the one that the block waits for.
  const int older = max(step - 1, 0);
  const auto settle = [&](int col) {
    if (col % sum.block_columns == 0 && col < older * side) sum.settle();
  };
  for (int done = 0;;) {
    if (done == older) sum.finish();
    if (done == step) break;
    const int ready = tile::wait_for(finished, done + 1, finished, done + 1);
    const int end = done < older ? min(ready, older) : step;
    tile::accumulate<tile::Fp64Product, threads, Stages>(x, ring, known, band, done * side, end * side, tile::NoLift{},
                                                         settle);
    done = end;
  }

  __syncthreads();
  tile::solve_register_tile<tile::Fp64Product>(x, diagonal, diagonal);
  const auto target = job.x_transposed.member(member).block(top, left, rows, size);
  const bool finite = store_negated(x, target);
  tile::publish(finished, step + 1);
  if (!__all_sync(all_lanes, finite) && lane_id() == 0) {
    report(job.reporter, member, status_word::result_failure(Errc::not_finite));
  }
}

template <class T, int Stages>
cudaError_t launch_sweep(cudaStream_t stream, const Sweep<T>& job) {
  const Index tasks = job.lower.batch * (1 + ceil_div(job.lower.rows, side) * ceil_div(job.x_transposed.rows, side));
  const Launch shape{stream, dim3(static_cast<unsigned>(tasks)), threads, tile::inverse_shared_bytes<T, Stages>};
  return launch(solve_tile<T, Stages>, beside_factorization(shape, job.factor_flags), job);
}

}  // namespace

template <class T>
cudaError_t solve_by_tiles(cudaStream_t stream, const SweepJob<T>& job) {
  constexpr int fewest_stages = sizeof(T) == sizeof(double) ? tile::short_stages : tile::full_stages;
  const auto run = job.short_pipeline ? launch_sweep<T, fewest_stages> : launch_sweep<T, tile::full_stages>;
  Sweep<T> sweep{
      job.lower,    job.b.transposed(), job.x.transposed(), job.logdet, reinterpret_cast<int*>(job.workspace),
      job.reporter, job.factor_flags};
  if (job.sweeps.forward) {
    const cudaError_t status = run(stream, sweep);
    if (status != cudaSuccess || !job.sweeps.back) return status;
    sweep.b_transposed = sweep.x_transposed;
    sweep.logdet = {};
    sweep.factor_flags = nullptr;
    sweep.counters += tile_solve_words(job.x.cols, job.x.batch) / 2;
  }
  sweep.lower = with_columns_reversed(with_columns_reversed(job.lower).transposed());
  sweep.b_transposed = with_columns_reversed(sweep.b_transposed);
  sweep.x_transposed = with_columns_reversed(sweep.x_transposed);
  return run(stream, sweep);
}

template cudaError_t solve_by_tiles(cudaStream_t, const SweepJob<float>&);
template cudaError_t solve_by_tiles(cudaStream_t, const SweepJob<double>&);

}  // namespace gamhal::cuda
