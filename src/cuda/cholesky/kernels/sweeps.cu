// A block owns one tile of unknowns in one sweep. It streams that band of L, a tile ahead, multiplies it by the earlier
// unknowns as they appear, and then multiplies by the inverse of its diagonal tile, which it has worked out while it
// waited. That product is not backward stable, so it is corrected once from its residual.
#include "cuda/cholesky/kernels/sweeps.hpp"

#include "cuda/cholesky/kernels/following.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/messages.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/register_tile.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda {
namespace {

using message::await;
using message::post;
using tile::side;
constexpr int threads = 256;
constexpr int parts = threads / side;  ///< Threads that share the sum of one unknown.
constexpr int terms = side / parts;
/// How far ahead the band is brought into the L2 cache, so that a block streams faster than the chain advances.
constexpr int tiles_ahead = 2;

template <class T, int Width>
struct Shared {
  static constexpr int pack = pack_size<T>;
  using Vectors = Pack<T>[Width][side / pack];

  Pack<T> tiles[2][side * tile::Columns<T>::stride / pack];
  Vectors vectors[2];
  T band_parts[Width][parts][side];

  [[nodiscard]] __device__ tile::Columns<T> diagonal() { return {reinterpret_cast<T*>(tiles[0])}; }
  [[nodiscard]] __device__ tile::Columns<T> inverse_transpose() { return {reinterpret_cast<T*>(tiles[1])}; }
};

/// Which solve a block works on: one member, and `Width` right-hand sides from `first_col` on.
template <class T>
struct Chain {
  Index member;
  Index first_col;
  T* results;
};

/// Four adjacent lanes share the sum of one unknown, and lane w of them keeps it for right-hand side w.
template <class T, int Width, bool Back>
class Sweep {
  static constexpr int pack = pack_size<T>;
  static constexpr int packs = terms / pack;

 public:
  __device__ Sweep(const SweepJob<T>& job, const Chain<T>& chain, Shared<T, Width>& shared)
      : job_(job),
        chain_(chain),
        lower_(job.lower.address(0, 0, chain.member)),
        n_(static_cast<int>(job.lower.rows)),
        leading_(static_cast<int>(job.lower.col_stride)),
        tiles_((n_ + side - 1) / side),
        shared_(shared) {}

  /// Solves the unknowns of the `steps`-th tile in the order of this sweep.
  __device__ __forceinline__ void run(int steps) const {
    const int own = tile_of(steps);
    // The band comes first only if the diagonal tile is still being factored, which nothing else would hide.
    const auto flags = TileFlags::of(job_.factor_flags, n_, chain_.member);
    const bool follows = job_.factor_flags != nullptr;
    const bool band_first = follows && wait_for_factor(flags.factored(own), Back ? side : 0) < side;
    if (band_first) {
      wait_for_factor(flags.finished(own), own);
    } else {
      invert_diagonal(own);
    }
    if (Back && follows && steps > 0) wait_for_factor(flags.factored(tiles_ - 1), side);

    const int row = own * side + unknown();
    const Index col = chain_.first_col + part();
    const bool real = keeps() && row < n_ && col < job_.x.cols;
    T* const result = results_of(Back, own) + part() * side + unknown();
    T r = 0;
    if (real) {
      r = Back && job_.sweeps.forward ? await(results_of(false, own) + part() * side + unknown())
                                      : *job_.b.address(row, col, chain_.member);
    }

    // The back sweep is the last of a solve, so where there are registers for it, nothing is loaded on its chain.
    constexpr bool preloads = Back && Width == 1;
    Terms inverse;
    Terms lower;
    if constexpr (preloads) lower = terms_of<!Back>(shared_.diagonal());
    const T band = sum_band(own, steps, inverse);
    if (!Back && band_first) {
      wait_for_factor(flags.factored(own), side);
      invert_diagonal(own);
      inverse = terms_of<Back>(shared_.inverse_transpose());
    }
    r = real ? r - band : T{0};
    T x = multiply(inverse, r, steps);
    if constexpr (!preloads) lower = terms_of<!Back>(shared_.diagonal());
    const T residual = r - multiply(lower, x, steps + 1);
    x += multiply(inverse, residual, steps + 2);

    if (keeps()) post(result, x);
    if (!Back && job_.sweeps.back) return;
    if (real) *job_.x.address(row, col, chain_.member) = x;
    if (__any_sync(all_lanes, real && !isfinite(x)) && lane_id() == 0) {
      report(job_.reporter, chain_.member, status_word::result_failure(Errc::not_finite));
    }
  }

 private:
  /// This thread's share of one row of a tile, or of its transpose.
  struct Terms {
    Pack<T> l[packs];
  };

  __device__ __forceinline__ void invert_diagonal(int own) const {
    const Index top = Index{own} * side;
    const int size = tile::extent(n_, top);
    tile::start_gather<threads>(shared_.diagonal(), job_.lower.member(chain_.member).block(top, top, size, size), true);
    tile::finish_loads();
    tile::extend_with_identity(shared_.diagonal(), size);
    if (thread_id() < tile::block_threads) tile::invert(shared_.diagonal(), shared_.inverse_transpose());
    __syncthreads();
  }

  [[nodiscard]] static __device__ int unknown() { return thread_id() / parts; }
  [[nodiscard]] static __device__ int part() { return thread_id() % parts; }
  [[nodiscard]] static __device__ bool keeps() { return part() < Width; }
  /// Going forward, the terms of an unknown are not adjacent in the band. Adjacent lanes then take adjacent unknowns
  /// instead, so that their loads are coalesced.
  [[nodiscard]] static __device__ int band_unknown() { return Back ? unknown() : thread_id() % side; }
  [[nodiscard]] static __device__ int band_part() { return Back ? part() : thread_id() / side; }
  /// Where in a row the p-th pack of a part starts.
  [[nodiscard]] static __device__ int position(int p, int share = part()) { return (p * parts + share) * pack; }

  [[nodiscard]] static __device__ bool polls() { return thread_id() < Width * side; }

  [[nodiscard]] __device__ int tile_of(int step) const { return Back ? tiles_ - 1 - step : step; }
  /// The results of one tile in one sweep: `side` for each right-hand side.
  [[nodiscard]] __device__ T* results_of(bool back, int tile) const {
    return chain_.results + ((back ? tiles_ : 0) + tile) * Width * side;
  }

  /// From a column-major tile: the terms of this thread's row, or if not `ByRow` of its column.
  template <bool ByRow>
  [[nodiscard]] static __device__ __forceinline__ Terms terms_at(const T* corner, int leading, int line, int share) {
    Terms loaded;
    const T* first = corner + (ByRow ? line + position(0, share) * leading : position(0, share) + line * leading);
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      if constexpr (ByRow) {
#pragma unroll
        for (int e = 0; e < pack; ++e) loaded.l[p].v[e] = first[(p * parts * pack + e) * leading];
      } else {
        loaded.l[p] = *reinterpret_cast<const Pack<T>*>(first + p * parts * pack);
      }
    }
    return loaded;
  }

  template <bool ByRow>
  [[nodiscard]] static __device__ __forceinline__ Terms terms_of(tile::Columns<T> tile) {
    return terms_at<ByRow>(tile.data, tile::Columns<T>::stride, unknown(), part());
  }

  [[nodiscard]] __device__ const T* band_tile(int own, int step) const {
    return lower_ + (Back ? tile_of(step) : own) * side + Index{Back ? own : tile_of(step)} * side * leading_;
  }

  /// Going back, the first tile of the band may end early.
  [[nodiscard]] __device__ __forceinline__ Terms first_terms(int own) const {
    if (!Back || n_ % side == 0) return band_terms(own, 0);
    const T* column = band_tile(own, 0) + band_unknown() * leading_;
    Terms loaded{};
#pragma unroll
    for (int k = 0; k < terms; ++k) {
      const int row = position(k / pack, band_part()) + k % pack;
      if (row < n_ % side) loaded.l[k / pack].v[k % pack] = column[row];
    }
    return loaded;
  }

  [[nodiscard]] __device__ __forceinline__ Terms band_terms(int own, int step) const {
    const int line = min(band_unknown(), n_ - 1 - own * side);
    return terms_at<!Back>(band_tile(own, step), leading_, line, band_part());
  }

  /// A thread asks for one line of 128 bytes.
  __device__ __forceinline__ void prefetch_band(int own, int step) const {
    const int row = thread_id() / side * (128 / static_cast<int>(sizeof(T)));
    if (row < min(side, n_ - own * side)) ptx::prefetch(band_tile(own, step) + (row + thread_id() % side * leading_));
  }

  __device__ __forceinline__ void add_products(T (&sums)[Width][2], const Terms& row, int buffer, int share) const {
#pragma unroll
    for (int w = 0; w < Width; ++w) {
#pragma unroll
      for (int p = 0; p < packs; ++p) {
        const Pack<T> x = shared_.vectors[buffer % 2][w][position(p, share) / pack];
#pragma unroll
        for (int e = 0; e < pack; ++e) sums[w][e % 2] = fma(row.l[p].v[e], x.v[e], sums[w][e % 2]);
      }
    }
  }

  [[nodiscard]] static __device__ __forceinline__ T kept_total(const T (&sums)[Width][2]) {
    T kept = 0;
#pragma unroll
    for (int w = 0; w < Width; ++w) {
      const T total = warp_reduce<parts>(sums[w][0] + sums[w][1]);
      kept = part() == w ? total : kept;
    }
    return kept;
  }

  /// A tile times the vectors whose elements the threads keep. Successive products must count `buffer` up.
  [[nodiscard]] __device__ __forceinline__ T multiply(const Terms& row, T kept, int buffer) const {
    if (keeps()) reinterpret_cast<T*>(shared_.vectors[buffer % 2])[part() * side + unknown()] = kept;
    __syncthreads();
    T sums[Width][2] = {};
    add_products(sums, row, buffer, part());
    return kept_total(sums);
  }

  /// Waits for the unknowns of a step, and puts them in its buffer.
  __device__ __forceinline__ void receive(int step, T known) const {
    if (polls()) {
      reinterpret_cast<T*>(shared_.vectors[step % 2])[thread_id()] =
          await(results_of(Back, tile_of(step)) + thread_id(), known);
    }
    __syncthreads();
  }

  /// The band's product with the earlier unknowns. `next` ends with the terms of the diagonal tile's inverse.
  [[nodiscard]] __device__ __forceinline__ T sum_band(int own, int steps, Terms& next) const {
    T sums[Width][2] = {};
    next = steps > 0 ? first_terms(own) : terms_of<Back>(shared_.inverse_transpose());
    T next_known = polls() && steps > 0 ? ptx::load_relaxed(results_of(Back, tile_of(0)) + thread_id()) : T{0};
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const Terms current = next;
      const T known = next_known;
      if (step + 1 < steps) {
        next = band_terms(own, step + 1);
        if (polls()) next_known = ptx::load_relaxed(results_of(Back, tile_of(step + 1)) + thread_id());
      } else {
        next = terms_of<Back>(shared_.inverse_transpose());
      }
      if (step + tiles_ahead < steps) prefetch_band(own, step + tiles_ahead);
      receive(step, known);
      // Each tile is summed by itself, so that the error of like terms grows with the tiles and not with the rows.
      T products[Width][2] = {};
      add_products(products, current, step, band_part());
#pragma unroll
      for (int w = 0; w < Width; ++w) {
        sums[w][0] += products[w][0];
        sums[w][1] += products[w][1];
      }
    }
    return Back ? kept_total(sums) : kept_scattered_total(sums);
  }

  /// For sums whose parts lie in different warps.
  [[nodiscard]] __device__ __forceinline__ T kept_scattered_total(const T (&sums)[Width][2]) const {
#pragma unroll
    for (int w = 0; w < Width; ++w) shared_.band_parts[w][band_part()][band_unknown()] = sums[w][0] + sums[w][1];
    __syncthreads();
    const auto& shares = shared_.band_parts[part() % Width];
    return (shares[0][unknown()] + shares[1][unknown()]) + (shares[2][unknown()] + shares[3][unknown()]);
  }

  const SweepJob<T>& job_;
  Chain<T> chain_;
  const T* lower_;
  int n_;
  int leading_;
  int tiles_;
  Shared<T, Width>& shared_;
};

/// Tasks go step by step, forward and then back, and within a step over every member and group of right-hand sides.
/// One task for each member comes first, and sees to its status and log-determinant.
template <class T, int Width>
__global__ void __launch_bounds__(threads, sizeof(T) == 4 ? 3 : 2) sweep_tile(const __grid_constant__ SweepJob<T> job) {
  auto& shared = *ptx::dynamic_shared<Shared<T, Width>>();
  const auto batch = static_cast<int>(job.lower.batch);
  const int ticket = tile::take_ticket(reinterpret_cast<int*>(job.workspace));
  if (ticket < batch) {
    read_pivots(job.lower, ticket, job.logdet, job.reporter);
    return;
  }
  const auto tiles = static_cast<int>(ceil_div(job.lower.rows, side));
  const auto groups = static_cast<int>(ceil_div(job.x.cols, Width));
  const int step = (ticket - batch) / (batch * groups) + (job.sweeps.forward ? 0 : tiles);
  const int number = (ticket - batch) % (batch * groups);
  const Chain<T> chain{number / groups, Index{number % groups} * Width,
                       job.workspace + sweep_header_elements + Index{number} * 2 * tiles * Width * side};

  if (step < tiles) {
    Sweep<T, Width, false>(job, chain, shared).run(step);
  } else {
    Sweep<T, Width, true>(job, chain, shared).run(step - tiles);
  }
}

template <class T, int Width>
cudaError_t launch_sweeps(cudaStream_t stream, const SweepJob<T>& job) {
  const Index tasks =
      job.lower.batch * (1 + job.sweeps.count() * ceil_div(job.lower.rows, side) * ceil_div(job.x.cols, Width));
  const Launch shape{stream, dim3(static_cast<unsigned>(tasks)), threads, sizeof(Shared<T, Width>)};
  return launch(sweep_tile<T, Width>, beside_factorization(shape, job.factor_flags), job);
}

}  // namespace

template <class T>
cudaError_t solve_by_sweeps(cudaStream_t stream, const SweepJob<T>& job) {
  return sweep_width(job.x.cols) == 1 ? launch_sweeps<T, 1>(stream, job)
                                      : launch_sweeps<T, sweep_width(4)>(stream, job);
}

template cudaError_t solve_by_sweeps(cudaStream_t, const SweepJob<float>&);
template cudaError_t solve_by_sweeps(cudaStream_t, const SweepJob<double>&);

}  // namespace gamhal::cuda
