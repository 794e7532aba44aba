// A block owns one wide tile of L, left-looking. One warp waits for the tiles that it depends on, and brings them into
// shared memory: first its history, slab by slab, and then the three narrow tiles of the diagonal tile above it. Eight
// warps sum the history and solve, and one more publishes each half of the columns, so that the others pay for no
// fence.
//
// A diagonal tile is factored by four of the warps, once the others have left. They publish for themselves.
//
// The precision is in `History`, which has
//   Product, Job, Ring, depth   a slab holds `depth` columns, or one narrow tile;
//   start_slab(job, place, col, slab, full), by every lane of the loading warp, each of which arrives once;
//   updated_input(job, place, slabs, ring), which gives the tile of A less its history;
//   solve(job, x, lower), against a narrow diagonal tile;
//   store(job, place, top, left, x, stored), which arrives once all that other blocks read is written.
#pragma once

#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/cholesky/kernels/trapezoid.cuh"
#include "cuda/cholesky/kernels/wide_tiles.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/slab_ring.cuh"
#include "cuda/primitives/tile/diagonal.cuh"
#include "cuda/primitives/tile/register_tile.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda::wide {

inline constexpr int side = wide_side;
inline constexpr int threads = 256;  ///< That multiply.
inline constexpr int block_threads = threads + 4 * warp_size;
static_assert(side == 2 * tile::side && threads == 2 * tile::block_threads);

/// Each warp has 16 rows.
template <class T>
struct Halves {
  tile::RegisterTile<T> left;
  tile::RegisterTile<T> right;
};

/// What the ring keeps beside its slabs.
struct Barriers {
  ptx::PhaseBarrier summed;
  ptx::PhaseBarrier stored[2];
};

using trapezoid::tiles_in;
using trapezoid::tiles_over;
static_assert(side == trapezoid::side);

/// The ticket counter is raised to this when the factorization is given up. That stops only tasks which have not
/// started, and no running one depends on those.
inline constexpr int stop_ticket = 1 << 30;

/// The columns of tiles whose blocks run together, and share their rows in the L2 cache. With more, they wait for each
/// other longer than that saves.
inline constexpr int strip = 2;

/// Tasks go down the strips row by row. The triangle at the top of a strip comes as early as it can: just after its
/// rows of the strip before.
__device__ inline LowerPlace place_of(int number, int rows, int cols) {
  const auto width_at = [&](int col) { return cols - col < strip ? cols - col : strip; };
  const auto triangle_at = [&](int col) { return tiles_in(width_at(col), width_at(col)); };
  if (number < triangle_at(0)) return LowerPlace::numbered(number);
  int corner = 0;
  for (int step = strip << (31 - __clz(cols)); step >= strip; step /= 2) {
    const int next = corner + step;
    if (next < cols && tiles_in(rows, next) + triangle_at(next) <= number) corner = next;
  }
  number -= tiles_in(rows, corner) + triangle_at(corner);
  const int width = width_at(corner);
  const int next = corner + width;
  const int beyond = number - width * width_at(next);
  if (beyond >= 0 && beyond < triangle_at(next)) {
    const auto place = LowerPlace::numbered(beyond);
    return {next + place.row, next + place.col};
  }
  if (beyond >= 0) number -= triangle_at(next);
  return {next + number / width, corner + number % width};
}

/// This block's tile.
struct Place {
  int member;
  int top;
  int left;
  int rows;

  template <class T>
  static __device__ Place of_ticket(const WideJob<T>& job, int ticket) {
    const auto batch = static_cast<int>(job.lower.batch);
    const int rows = tiles_over(job.lower.rows);
    const int first = tiles_over(job.first);
    // The ticket counter runs on from the launch before.
    ticket -= batch * tiles_in(rows, first);
    const LowerPlace place = place_of(ticket / batch, rows - first, tiles_over(job.end) - first);
    const int top = (first + place.row) * side;
    return {ticket % batch, top, (first + place.col) * side, min(side, static_cast<int>(job.lower.rows) - top)};
  }

  [[nodiscard]] __device__ bool diagonal() const { return top == left; }
};

/// Loads the fragments of 16 rows and 64 columns, with zeros outside the lower triangle.
template <class T>
__device__ __forceinline__ tile::RegisterTile<T> load_fragments(DeviceView<const T> a, int member, int top, int left) {
  using Fragment = tile::Fragment<T>;
  tile::RegisterTile<T> x;
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    const int row = top + Fragment::row(e);
    const int reach = row < a.rows ? row - left - Fragment::col(e) : -1;
    const T* from = a.address(row, left + Fragment::col(e), member);
#pragma unroll
    for (int j = 0; j < x.blocks; ++j, from += tile::block * a.col_stride) {
      x.f[j].v[e] = j * tile::block <= reach ? *from : 0;
    }
  }
  return x;
}

/// Stores the same below the diagonal, each row times `factor(row)`.
template <class T, class Factor>
__device__ __forceinline__ void store_fragments(const tile::RegisterTile<T>& x, DeviceView<T> lower, int member,
                                                int top, int left, const Factor& factor) {
  using Fragment = tile::Fragment<T>;
  const auto leading = static_cast<int>(lower.col_stride);
#pragma unroll
  for (int e = 0; e < 4; e += 2) {
    const int row = top + Fragment::row(e);
    if (row >= lower.rows) continue;
    const T by = factor(row);
    T* to = lower.address(row, left + Fragment::col(e), member);
#pragma unroll
    for (int j = 0; j < x.blocks; ++j, to += tile::block * leading) {
      to[0] = x.f[j].v[e] * by;
      to[leading] = x.f[j].v[e + 1] * by;
    }
  }
}

template <class History>
class Block {
  using Product = typename History::Product;
  using T = typename Product::Value;
  using Ring = typename History::Ring;
  static constexpr bool fp32 = std::is_same_v<T, float>;

  /// In a diagonal tile.
  static constexpr int fencing_thread = tile::block_threads - 1;

 public:
  __device__ Block(const typename History::Job& job, int ticket)
      : job_(job),
        place_(Place::of_ticket(job, ticket)),
        flags_(TileFlags::of(job.flags, job.lower.rows, place_.member)) {}

  __device__ __forceinline__ void load(Ring ring) const {
    // A lane watches one of the four narrow rows.
    const int* const history = finished(lane_id() % 4 < 2 ? place_.top : place_.left, lane_id() % 2);
    int ready = 0;
#pragma unroll 1
    for (auto col = static_cast<int>(job_.first); col < place_.left; col += History::depth) {
      if (col >= ready * tile::side) {
        ready = await(history, col / tile::side + 1);
        ptx::PhaseBarrier::show_global_to_bulk_copies();
      }
      ring.produce([&](auto& slab, ptx::PhaseBarrier& full) { History::start_slab(job_, place_, col, slab, full); });
    }
#pragma unroll 1
    for (int part = 0; part < (place_.diagonal() ? 0 : 3); ++part) {
      const int row = place_.left / tile::side + (part + 1) / 2;
      await(part == 1 ? flags_.finished(row) : flags_.factored(row), part == 1 ? row : tile::side);
      ring.produce([&](auto& slab, ptx::PhaseBarrier& full) {
        start_narrow_tile(columns_in(slab), narrow_tile(row, place_.left / tile::side + part / 2));
        full.arrive();
      });
    }
    Ring::drain();
  }

  __device__ __forceinline__ void publish(Ring ring) const {
    if (place_.diagonal()) return;
    for (int half = 0; half < 2; ++half) {
      ring.extra().stored[half].wait(0);
      if (lane_id() < 2) ptx::store_release(finished(place_.top, lane_id()), place_.left / tile::side + half + 1);
    }
  }

  __device__ __forceinline__ void work(Ring ring) const {
    const int slabs = (place_.left - static_cast<int>(job_.first)) / History::depth;
    Halves<T> x = History::updated_input(job_, place_, slabs, ring);
    if (place_.diagonal() && !gather(x, ring)) return;
    finish(x, ring);
    if constexpr (fp32) {
      if (place_.diagonal() && job_.weak.looks_after(place_.left + side, job_.lower.rows)) look(place_.left + side);
    }
  }

 private:
  /// The counter of one of the two narrow rows from `top` on. The last may be missing.
  [[nodiscard]] __device__ int* finished(int top, int half) const {
    return flags_.finished(top / tile::side + (top + tile::side < job_.lower.rows ? half : 0));
  }

  /// By a warp: gives the least that a lane has seen.
  static __device__ int await(const int* counter, int least) {
    int seen = 0;
    do {
      seen = ptx::load_acquire(counter);
    } while (!__all_sync(all_lanes, seen >= least));
    return warp_reduce<4>(seen, [](int a, int b) { return min(a, b); });
  }

  [[nodiscard]] __device__ int leading() const { return static_cast<int>(job_.lower.col_stride); }
  [[nodiscard]] __device__ T* narrow_tile(int row, int col) const {
    return job_.lower.address(row * tile::side, col * tile::side, place_.member);
  }

  template <class Slab>
  static __device__ tile::Columns<T> columns_in(const Slab& slab) {
    static_assert(sizeof(Slab) >= sizeof(T) * tile::side * tile::Columns<T>::stride);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): Columns has no constant form.
    return {reinterpret_cast<T*>(const_cast<Slab*>(&slab))};
  }

  __device__ __forceinline__ void start_narrow_tile(tile::Columns<T> target, const T* source) const {
    constexpr int packs = tile::side / pack_size<T>;
    constexpr int step = warp_size / packs;
    const int row = lane_id() % packs * pack_size<T>;
    source += row + lane_id() / packs * leading();
    target = target.at(row, lane_id() / packs);
#pragma unroll 8
    for (int col = 0; col < tile::side; col += step, source += step * leading()) {
      ptx::copy_async_16(&target(0, col), source);
    }
  }

  /// A diagonal tile's narrow tiles in the idle ring, in the order in which the tiles below load them.
  static __device__ tile::Columns<T> own_part(const Ring& ring, int part) { return columns_in(ring.slab(part)); }

  /// Moves a diagonal tile there, and gives whether this thread stays to factor it.
  static __device__ __forceinline__ bool gather(const Halves<T>& x, const Ring& ring) {
    const bool stays = thread_id() < tile::block_threads;
    __syncthreads();
    x.left.store(stays ? own_part(ring, 0) : own_part(ring, 1).at(-tile::side, 0));
    if (!stays) x.right.store(own_part(ring, 2).at(-tile::side, 0));
    __syncthreads();
    return stays;
  }

  /// The lower rows of a diagonal tile take the same instructions as any other tile. Code of their own would run too
  /// seldom to be in any cache, and fetching it would double their time.
  __device__ __forceinline__ void finish(Halves<T>& x, Ring& ring) const {
    const bool diagonal = place_.diagonal();
    const int top = place_.top + (diagonal ? tile::side : 0) + x.left.top();
    T zero_if_finite[2] = {};
#pragma unroll 1
    for (int half = 0;; ++half) {
      if (diagonal) {
        factor(own_part(ring, 2 * half), half);
        if (half == 1 || place_.rows <= tile::side) break;
        x = {tile::RegisterTile<T>::load(own_part(ring, 1)), tile::RegisterTile<T>::load(own_part(ring, 2))};
      }
      const auto above = diagonal ? own_part(ring, 0) : columns_in(ring.await());
      History::solve(job_, x.left, above);
      if (!diagonal) ring.release();
      History::store(job_, place_, top, place_.left + half * tile::side, x.left, ring.extra().stored[half]);
#pragma unroll
      for (int e = 0; e < 4 * x.left.blocks; ++e) {
        zero_if_finite[e % 4 / 2] = fma(x.left.f[e / 4].v[e % 4], T{0}, zero_if_finite[e % 4 / 2]);
      }
      if (half == 1) break;

      if (diagonal) {
        x.left.store(own_part(ring, 1));
        __syncthreads();
      }
      update_right(x, diagonal ? own_part(ring, 1) : columns_in(ring.await()));
      x.left = x.right;
      if (diagonal) {
        x.left.store(own_part(ring, 2));
        tile::publish(finished(place_.top, 1), place_.top / tile::side + 1, fencing_thread);
      } else {
        ring.release();
      }
    }
    const int row = top - place_.top + tile::Fragment<T>::row(zero_if_finite[0] != 0 ? 0 : 2);
    report_first(zero_if_finite[0] + zero_if_finite[1] != 0 ? row : side);
#pragma unroll 1
    for (int first = 0; first < (diagonal ? place_.rows : 0); first += tile::side) {
      const bool bad = tile::row_is_bad(own_part(ring, first / tile::side * 2), place_.rows - first, true);
      report_first(bad ? first + thread_id() % tile::side : side);
    }
  }

  static __device__ __forceinline__ void update_right(Halves<T>& x, tile::Columns<T> below) {
#pragma unroll
    for (int k = 0; k < x.left.blocks; ++k) {
      const tile::Fragment<T> solved = -x.left.f[k];
#pragma unroll
      for (int j = 0; j < x.left.blocks; ++j) {
        Product::add(x.right.f[j], solved, tile::Square<T>::load(below, j * tile::block, k * tile::block));
      }
    }
  }

  struct Output {
    T* target;
    int leading;
    int size;

    __device__ __forceinline__ void solved(tile::Corner place, const T (&x)[tile::block]) const {
      tile::store_solved(target, leading, size, size, place, x);
    }
    static __device__ void early_columns_solved() {}
  };

  __device__ __forceinline__ void factor(tile::Columns<T> square, int half) const {
    const int row = place_.top / tile::side + half;
    const int rows = min(tile::side, place_.rows - half * tile::side);
    const Output output{narrow_tile(row, row), leading(), rows};
    tile::factor_diagonal<Product>(square, rows, tile::NoLift{}, output);
    if (thread_id() == fencing_thread) ptx::store_release(flags_.factored(row), tile::side);
  }

  /// By the warps that have factored the newest pivots. A bad one makes all the later ones NaN, so only the first look
  /// that stops the work can fail. Its report outranks the bad pivots of whichever later tiles were running.
  __device__ __forceinline__ void look(int done) const {
    int weak = 0;
    bool bad = false;
    for (int first = done - job_.weak.window; first < done; first += tile::block_threads) {
      const int i = first + thread_id();
      const float root = ptx::load_relaxed(job_.lower.address(min(i, done - 1), min(i, done - 1)));
      weak += __syncthreads_count(i < done && job_.weak.is_weak(root, done, job_.lower.rows) ? 1 : 0);
      bad = bad || !(root > 0);
    }
    bad = __syncthreads_or(bad ? 1 : 0) != 0;
    if (thread_id() != 0 || !(bad || job_.weak.fails_with(weak))) return;
    if (!bad) report(job_.reporter, 0, status_word::factor_failure(Errc::not_converged));
    atomicMax(job_.flags, stop_ticket);
  }

  /// By a warp: reports the first of its threads' rows, if that is in the tile, as a failed pivot.
  __device__ __forceinline__ void report_first(int row) const {
    if (__all_sync(all_lanes, row >= place_.rows)) return;
    const Index pivot = place_.top + warp_reduce(row, [](int a, int b) { return min(a, b); });
    StatusWord word = status_word::factor_failure(Errc::not_positive_definite, pivot);
    if constexpr (fp32) {
      if (job_.weak.least > 0) word = status_word::result_failure(Errc::not_positive_definite, pivot);
    }
    if (lane_id() == 0) report(job_.reporter, place_.member, word);
  }

  const typename History::Job& job_;
  Place place_;
  TileFlags flags_;
};

template <class History>
__global__ void __launch_bounds__(block_threads, 1)
    factor_wide_tile(const __grid_constant__ typename History::Job job) {
  const typename History::Ring ring;
  ring.prepare(2 * warp_size, threads);
  if (thread_id() == warp_size) {
    ring.extra().summed.start(threads);
    for (auto& barrier : ring.extra().stored) barrier.start(threads);
  }
  ptx::PhaseBarrier::show_to_bulk_copies();
  const int ticket = tile::take_ticket(job.flags);
  ptx::admit_next_kernel();  // The solves may start once every block has.
  if (ticket >= stop_ticket) return;
  const Block<History> block(job, ticket);
  if (thread_id() >= threads) {
    ptx::shrink_registers<40>();
    if (warp_id() == threads / warp_size) block.load(ring);
    if (warp_id() == threads / warp_size + 1) block.publish(ring);
  } else {
    ptx::grow_registers<232>();
    block.work(ring);
  }
}

template <class History>
cudaError_t launch_tiles(cudaStream_t stream, const typename History::Job& job) {
  constexpr std::size_t static_shared_bytes = 6000;  // Of factor_diagonal.
  static_assert(History::Ring::shared_bytes + static_shared_bytes <= wide_shared_kib * 1024);
  const int rows = tiles_over(job.lower.rows);
  const Index tasks = job.lower.batch * (tiles_in(rows, tiles_over(job.end)) - tiles_in(rows, tiles_over(job.first)));
  return launch(factor_wide_tile<History>,
                {stream, dim3(static_cast<unsigned>(tasks)), block_threads, History::Ring::shared_bytes}, job);
}

}  // namespace gamhal::cuda::wide
