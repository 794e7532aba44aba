// Products with matrices that are generated from tables. Each lane loads its own elements of the tensor cores' operands
// through the L1 cache, so warps share nothing, and one kernel serves every shape of term.
#include "cuda/design/kernels/jobs.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::design {
namespace {

constexpr int threads = 128;
constexpr int warps = threads / warp_size;

/// Some elements of one set of a side.
template <int Rows, int Cols>
__device__ __forceinline__ void generate_set(const double* workspace, const Side& side, int set,
                                             const int (&rows)[Rows], const int (&cols)[Cols],
                                             double (&out)[Rows][Cols]) {
#pragma unroll
  for (int e = 0; e < Rows * Cols; ++e) out[e / Cols][e % Cols] = 1;
#pragma unroll 1
  for (int f = 0; f < side.count; ++f) {
    const Factor factor = side.factors[f];
    int i[Rows];
    int j[Cols];
    look_up_each(factor.rows.from(Index{set} * factor.rows_per_set), rows, i);
    look_up_each(factor.cols, cols, j);
    if (factor.table == nullptr && factor.offset == no_index) {
#pragma unroll
      for (int e = 0; e < Rows * Cols; ++e) out[e / Cols][e % Cols] *= i[e / Cols] == j[e % Cols] ? 1 : 0;
      continue;
    }
    const double* table =
        factor.table != nullptr ? factor.table + set * factor.elements_per_set : workspace + factor.offset;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const double* row = table + Index{i[r]} * factor.row_stride;
#pragma unroll
      for (int c = 0; c < Cols; ++c) out[r][c] *= __ldg(row + Index{j[c]} * factor.col_stride);
    }
  }
}

template <int Rows, int Cols>
__device__ __forceinline__ void generate(const double* workspace, const Side& side, const int (&rows)[Rows],
                                         const int (&cols)[Cols], double (&out)[Rows][Cols]) {
  generate_set(workspace, side, 0, rows, cols, out);
#pragma unroll 1
  for (int set = 1; set < side.sets; ++set) {
    double next[Rows][Cols];
    generate_set(workspace, side, set, rows, cols, next);
#pragma unroll
    for (int e = 0; e < Rows * Cols; ++e) out[e / Cols][e % Cols] += next[e / Cols][e % Cols];
  }
}

/// first, first + step, ... Those from `end` on repeat the last before it, so that they can be read.
template <int Count>
__device__ __forceinline__ void spaced(Index first, int step, int end, int (&out)[Count]) {
#pragma unroll
  for (int k = 0; k < Count; ++k) out[k] = static_cast<int>(std::min<Index>(first + k * step, end - 1));
}

/// A warp's sums for 8 U columns of u from `top`, and 8 V columns of v from `left`.
template <int U, int V>
struct Tile {
  int top;
  int left;
  double sums[U / 2][V][4] = {};

  /// A small tile has the registers to load more rows at once.
  static constexpr int lane_rows = U + V <= 4 ? 4 : 2;

  __device__ __forceinline__ void add_rows(const Call& call, const SumJob& job, int begin, int end) {
    const int g = lane_id() / 4;
    const int t = lane_id() % 4;
    int u_cols[U];
    int v_cols[V];
    spaced(top + g, 8, job.u.width, u_cols);
    spaced(left + g, 8, job.v.width, v_cols);
#pragma unroll 1
    for (Index first = begin; first < end; first += 4 * lane_rows) {
      int rows[lane_rows];
      spaced(first + t, 4, end, rows);
      double weights[lane_rows];
#pragma unroll
      for (int r = 0; r < lane_rows; ++r) {
        weights[r] = first + t + 4 * r >= end ? 0 : job.weighted ? __ldg(call.weights + rows[r]) : 1;
      }
      double u[lane_rows][U];
      double v[lane_rows][V];
      generate(call.workspace, job.u, rows, u_cols, u);
      generate(call.workspace, job.v, rows, v_cols, v);
#pragma unroll
      for (int r = 0; r < lane_rows; r += 2) {
#pragma unroll
        for (int n = 0; n < V; ++n) {
          const double b[2] = {weights[r] * v[r][n], weights[r + 1] * v[r + 1][n]};
#pragma unroll
          for (int m = 0; m < U / 2; ++m) {
            ptx::mma_16x8x8(sums[m][n], {u[r][2 * m], u[r][2 * m + 1], u[r + 1][2 * m], u[r + 1][2 * m + 1]}, b);
          }
        }
      }
    }
  }

  __device__ __forceinline__ void write(const SumJob& job, double* out, bool adds) {
#pragma unroll
    for (int e = 0; e < 2 * U * V; ++e) {
      const int m = e / (4 * V);
      const int n = e / 4 % V;
      const int i = top + 16 * m + 8 * (e % 4 / 2) + lane_id() / 4;
      const int j = left + 8 * n + 2 * (lane_id() % 4) + e % 2;
      if (i >= job.u.width || j >= job.v.width) continue;
      double* target = out + Index{i} * job.v.width + j;
      *target = adds ? *target + sums[m][n][e % 4] : sums[m][n][e % 4];
    }
  }
};

template <int U, int V>
__device__ __forceinline__ void sum_tile(const Call& call, const SumJob& job, const Piece& piece, int top, int left) {
  double* out = call.workspace + job.out + Index{piece.slot} * job.u.width * job.v.width;
  int begin = piece.begin;
  do {
    const int end = begin + std::min(piece.end - begin, int{summed_rows});
    Tile<U, V> tile{top, left};
    tile.add_rows(call, job, begin, end);
    tile.write(job, out, begin != piece.begin);
    begin = end;
  } while (begin < piece.end);
}

template <int U>
__device__ __forceinline__ void sum_tile(const Call& call, const SumJob& job, const Piece& piece, int top, int left) {
  const int cols = job.v.width - left;
  if (cols <= 8) {
    sum_tile<U, 1>(call, job, piece, top, left);
  } else if (cols <= 16) {
    sum_tile<U, 2>(call, job, piece, top, left);
  } else if (cols <= 24) {
    sum_tile<U, 3>(call, job, piece, top, left);
  } else {
    sum_tile<U, 4>(call, job, piece, top, left);
  }
}

/// A warp owns one tile of one piece. Its neighbours have the same piece, and so find its indices in the cache.
__global__ void __launch_bounds__(threads, 3) sum_tiles(const __grid_constant__ Call call, Jobs<SumJob> jobs) {
  for (Index item = grid_thread_id() / warp_size; item < jobs.items; item += grid_threads() / warp_size) {
    const SumJob job = find_job(jobs, item);
    const Index across = ceil_div(job.v.width, tile_side);
    const Index tiles = ceil_div(job.u.width, tile_side) * across;
    const Index tile = (item - job.first_item) % tiles;
    const Piece piece = job.pieces[(item - job.first_item) / tiles];
    const auto top = static_cast<int>(tile / across * tile_side);
    const auto left = static_cast<int>(tile % across * tile_side);
    if (job.u.width - top <= 16) {
      sum_tile<2>(call, job, piece, top, left);
    } else {
      sum_tile<4>(call, job, piece, top, left);
    }
  }
}

/// Adds this lane's share of u D vᵀ for its two rows, over the columns of v in one tile from `left`.
__device__ __forceinline__ void add_forms(const double* workspace, const SpreadJob& job, const double* d, int left,
                                          const int (&rows)[2], double (&totals)[2]) {
  constexpr int groups = tile_side / 8;
  const int t = lane_id() % 4;
  int d_cols[groups];
  spaced(left + lane_id() / 4, 8, job.v.width, d_cols);
  double sums[groups][4] = {};
#pragma unroll 1
  for (int top = 0; top < job.u.width; top += 8) {
    int cols[2];
    spaced(top + t, 4, job.u.width, cols);
    double u[2][2];
    generate(workspace, job.u, rows, cols, u);
#pragma unroll
    for (int n = 0; n < groups; ++n) {
      if (left + 8 * n >= job.v.width) continue;
      double b[2];
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        b[k] = top + t + 4 * k < job.u.width ? __ldg(d + Index{cols[k]} * job.v.width + d_cols[n]) : 0;
      }
      ptx::mma_16x8x8(sums[n], {u[0][0], u[1][0], u[0][1], u[1][1]}, b);
    }
  }
#pragma unroll
  for (int n = 0; n < groups; ++n) {
    if (left + 8 * n >= job.v.width) continue;
    const int first = left + 8 * n + 2 * t;
    int cols[2];
    spaced(first, 1, job.v.width, cols);
    double v[2][2];
    generate(workspace, job.v, rows, cols, v);
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      if (first + e % 2 < job.v.width) totals[e / 2] = fma(sums[n][e], v[e / 2][e % 2], totals[e / 2]);
    }
  }
}

/// A warp owns one piece, and takes a few of its rows at a time through all the jobs.
__global__ void __launch_bounds__(threads) spread_pieces(const __grid_constant__ Call call, Jobs<SpreadJob> jobs,
                                                         Order order, const Piece* pieces, bool adds) {
  for (Index item = grid_thread_id() / warp_size; item < jobs.items; item += grid_threads() / warp_size) {
    const Piece piece = pieces[item];
    for (Index first = piece.begin; first < piece.end; first += spread_rows) {
      int rows[2];
      spaced(first + lane_id() / 4, 8, piece.end, rows);
      double totals[2] = {};
      for (int k = 0; k < jobs.count; ++k) {
        const SpreadJob job = jobs.data[k];
        const double* d = call.workspace + job.data + Index{piece.level} * job.u.width * job.v.width;
        for (int left = 0; left < job.v.width; left += tile_side) add_forms(call.workspace, job, d, left, rows, totals);
      }
      const double upper = warp_reduce<4>(totals[0]);
      const double lower = warp_reduce<4>(totals[1]);
      const int t = lane_id() % 4;
      const Index place = first + lane_id() / 4 + 8 * t;
      if (t >= 2 || place >= piece.end) continue;
      double* target = call.rows.address(order.rows != nullptr ? order.rows[place] : place, 0);
      write_finite(target, (adds ? *target : 0) + (t == 0 ? upper : lower), call.reporter);
    }
  }
}

}  // namespace

cudaError_t sum_products(const Call& call, const Jobs<SumJob>& jobs) {
  return launch(sum_tiles, {call.stream, strided_grid(jobs.items, warps), threads}, call, jobs);
}

cudaError_t spread_products(const Call& call, const Jobs<SpreadJob>& jobs, const Order& order, const Piece* pieces,
                            bool adds) {
  return launch(spread_pieces, {call.stream, strided_grid(jobs.items, warps), threads}, call, jobs, order, pieces,
                adds);
}

}  // namespace gamhal::cuda::design
