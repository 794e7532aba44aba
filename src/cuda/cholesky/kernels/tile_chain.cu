// A block owns one tile of L, and a multiprocessor. It does not wait for the diagonal tile above it, but factors that
// for itself while it solves its own. The blocks of the next column take those solved columns as they appear. So one
// trip through global memory, of eight columns, is all that lies between one tile of pivots and the next.
//
// Only the newest tile of history is subtracted from a diagonal tile by every block. The rest is done once, by a block
// that leaves the result in the unused tile above.
#include "cuda/cholesky/kernels/tile_task.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/tile/panel.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda {
namespace {

using tile::block;
using tile::Panel;
using tile::side;
using Columns = tile::Columns<double>;
constexpr int threads = tile::panel_threads;
constexpr int half_threads = threads / 2;
constexpr int steps = side / block;
constexpr std::size_t shared_bytes = sizeof(double) * 4 * side * Columns::stride;

/// The second warp publishes the solved columns, from the step after which it has no rows.
constexpr int first_published = Panel::second_warp_ends / block - 1;
/// A step has a barrier to itself, so that neither side of it holds up the other.
constexpr int stored_barrier(int step) { return Panel::updated_barrier + 1 + step - first_published; }
constexpr int loaded_barrier(int step) { return stored_barrier(steps) + step; }
constexpr int stored_threads = side + warp_size;
constexpr int loaded_threads = half_threads + warp_size;
static_assert(loaded_barrier(steps) <= 16);

/// Tile (row, col) of one member, or the preparation of a diagonal one.
struct Task {
  int member;
  int row;
  int col;
  bool prepares;
};

/// Of one member. The last column has one fewer, since it prepares nothing.
template <class Integer>
constexpr Integer tasks_before(Integer col, Integer tiles) {
  return col * (tiles + 1) - col * (col - 1) / 2;
}

/// The order is column by column, and within it member by member: the tiles from the diagonal down, and then the
/// preparation of the next diagonal tile.
__device__ Task task_of(int ticket, int tiles, int batch) {
  int col = 0;
  for (int step = 1 << (31 - __clz(tiles)); step > 0; step /= 2) {
    if (col + step < tiles && tasks_before(col + step, tiles) * batch <= ticket) col += step;
  }
  ticket -= tasks_before(col, tiles) * batch;
  const int count = col + 1 < tiles ? tiles - col + 1 : 1;
  const int row = col + ticket % count;
  if (row == tiles) return {ticket / count, col + 1, col + 1, true};
  return {ticket / count, row, col, false};
}

class Worker {
 public:
  __device__ Worker(const TileJob<double>& job, Task task)
      : job_(job), task_(task), row_(job, task.member, task.row), shared_{ptx::dynamic_shared<double>()} {}

  __device__ __forceinline__ void run() {
    const bool has_input = task_.prepares || task_.row > task_.col || task_.col == 0;
    start_input(own(), task_.row, has_input ? row_.rows() : 0);
    if (task_.col == 0) start_input(diagonal(), 0, side);
    ptx::commit_copies();
    subtract_older_history(has_input ? max(task_.col - 1, 0) : 0);
    if (task_.prepares) {
      tile::store<threads>(prepared(), row_.leading(), own(), row_.rows(), row_.rows());
      tile::publish(row_.flags().prepared(task_.row), side);
      row_.judge();
      return;
    }
    const Panel panel{diagonal(), own(), row_.band(task_.col).rows};
    if (Panel::solves()) {
      if (task_.col > 0) load_newest();
      solve(panel);
    } else {
      update(panel);
    }
    if (task_.row == task_.col) {
      tile::publish(row_.flags().factored(task_.row), side, threads - 1);
      if (tile::row_is_bad<threads>(diagonal(), row_.rows(), true)) row_.note_bad(thread_id() % side);
    }
    row_.judge();
  }

 private:
  /// The first three tiles of shared memory are also the rings of the older history.
  [[nodiscard]] __device__ Columns diagonal() const { return shared_; }
  [[nodiscard]] __device__ Columns left_of_diagonal() const { return shared_.from(side); }
  [[nodiscard]] __device__ Columns left_of_own() const { return shared_.from(2 * side); }
  [[nodiscard]] __device__ Columns own() const { return shared_.from(3 * side); }
  [[nodiscard]] __device__ double* prepared() const { return row_.tile_at(task_.col - 1, task_.col); }

  __device__ __forceinline__ void start_input(Columns target, int row, int rows) const {
    const bool lower = row == task_.col;
    const auto a =
        job_.a.member(task_.member).block(Index{row} * side, Index{task_.col} * side, rows, lower ? rows : side);
    tile::start_gather<threads>(target, a, lower);
  }

  /// Leaves in `own` the tile of A less these tiles of history, with the block synchronized. Each half of the block
  /// sums every other slab at its own pace, so that one multiplies while the other loads.
  __device__ __forceinline__ void subtract_older_history(int tiles) {
    const int half = thread_id() / half_threads;
    const TileFlags flags = row_.flags();
    tile::BlockedSum<double> sum;
    for (int done = 0; done < tiles * side;) {
      const int ready = tile::wait_for(flags.solved(task_.row), done + side, flags.solved(task_.col), done + side);
      const int end = min(ready / side, tiles) * side;
      add_slabs(sum, half, done, end);
      done = end;
    }
    tile::finish_loads();
    // The second half's rows count from `side`.
    const Columns target = own().at(-half * side, 0);
    double zeros[2] = {};
    sum.finish();
#pragma unroll 1
    for (int turn = 0; turn < (tiles > 0 ? 2 : 1); ++turn) {
      if (turn == half) {
        const auto before = tile::RegisterTile<double>::load(target);
#pragma unroll
        for (int j = 0; j < steps; ++j) {
          (before.f[j] - sum.running.f[j]).store(target, before.top(), j * block);
#pragma unroll
          for (int e = 0; e < 4; ++e) zeros[e % 2] = fma(before.f[j].v[e], 0.0, zeros[e % 2]);
        }
      }
      __syncthreads();
    }
    if (half == 0) row_.note_input(zeros[0] + zeros[1]);
  }

  __device__ __forceinline__ void add_slabs(tile::BlockedSum<double>& sum, int half, int first, int end) const {
    constexpr int depth = tile::Pipeline<double>::depth;
    constexpr int stages = 3;
    const Columns ring = shared_.from(half * stages * 2 * depth);
    const auto next = [](int slot) { return slot + 1 < stages ? slot + 1 : 0; };
    const tile::Band<double> bands[2] = {row_.band(task_.row), row_.band(task_.col)};
    const auto start = [&](int slot, int col) {
      if (col < end) {
        // The second half's threads count from its first column's.
        const int skipped = half * half_threads / (side / 2);
#pragma unroll
        for (int k = 0; k < 2; ++k) {
          bands[k].start<half_threads>(ring.from((2 * slot + k) * depth - skipped), col + half * depth - skipped);
        }
      }
      ptx::commit_copies();
    };
    start(0, first);
    start(1, first + 2 * depth);
#pragma unroll 1
    for (int col = first, slot = 0; col < end; col += 2 * depth, slot = next(slot)) {
      if (col % (2 * sum.block_columns) == 0 && col > 0) sum.settle();
      ptx::wait_copies<stages - 2>();
      ptx::wait_at(1 + half, half_threads);
      start(next(next(slot)), col + 4 * depth);
      const Columns slab = ring.from(2 * slot * depth);
#pragma unroll
      for (int k = 0; k < depth; k += block) {
        const auto rows = tile::Fragment<double>::load(slab, sum.running.top() % side, k);
#pragma unroll
        for (int j = 0; j < steps; ++j) {
          tile::Fp64Product::add(sum.running.f[j], rows, tile::Square<double>::load(slab, j * block, depth + k));
        }
      }
    }
  }

  /// By a warp: starts copying `block` columns of a tile, with zeros beyond `rows` and `cols`.
  __device__ __forceinline__ void start_columns(Columns target, const double* source, int left, int rows,
                                                int cols = side) const {
    const int row = 2 * lane_id();
    const double* from = source + (row + left * row_.leading());
#pragma unroll
    for (int j = 0; j < block; ++j)
      ptx::copy_async_16(&target(row, left + j), from + j * row_.leading(), row < rows && left + j < cols);
  }

  /// By the warps that solve, which take turns at the steps of the newest history, so that none of those waits for the
  /// load of another. With each step comes the same part of the prepared diagonal tile, from the other half.
  __device__ __forceinline__ void load_newest() const {
    const TileFlags flags = row_.flags();
    const int size = row_.band(task_.col).rows;
#pragma unroll 1
    for (int left = warp_id() * block; left < side; left += side / 2) {
      const int least = (task_.col - 1) * side + left + block;
      if (left >= side / 2) {
        tile::wait_in_warp(flags.prepared(task_.col), side, flags.prepared(task_.col), side);
        start_columns(diagonal(), prepared(), left - side / 2, size, size);
        start_columns(diagonal(), prepared(), left, size, size);
      }
      tile::wait_in_warp(flags.solved(task_.row), least, flags.solved(task_.col), least);
      start_columns(left_of_diagonal(), row_.tile_at(task_.col, task_.col - 1), left, size);
      start_columns(left_of_own(), row_.tile_at(task_.row, task_.col - 1), left, row_.rows());
      ptx::commit_copies();
      ptx::wait_copies<0>();
      ptx::arrive_at(loaded_barrier(left / block), loaded_threads);
    }
  }

  __device__ __forceinline__ void update(const Panel& panel) const {
    tile::PanelUpdates updates(panel);
    if (task_.col == 0) {
      updates.start();
    } else {
#pragma unroll 1
      for (int left = 0; left < side - block; left += block) {
        ptx::wait_at(loaded_barrier(left / block), loaded_threads);
        updates.subtract(left_of_diagonal().from(left), left_of_own().from(left));
      }
      updates.subtract_last<0>(left_of_diagonal().from(side - block), left_of_own().from(side - block),
                               [] { ptx::wait_at<loaded_barrier(steps - 1)>(loaded_threads); });
    }
    // Until the second warp is free to publish, the one with the fewest products does.
    updates.finish([&](int left) {
      if (left != first_published * block || task_.row == task_.col) return;
      if (thread_id() == half_threads) publish_columns(left - block);
      __syncwarp();
    });
  }

  __device__ __forceinline__ void solve(const Panel& panel) {
    const bool below = task_.row > task_.col;
    const bool stores = below == (thread_id() >= side);
    double* const target = row_.tile_at(task_.row, task_.col);
    const int rows = stores ? row_.rows() : 0;
    double zero_if_finite = 0;
    panel.solve([&](tile::Corner place, const double(&x)[block]) {
      tile::store_solved(target, row_.leading(), rows, panel.size, place, x);
      if (!below || !stores) return;
      if (place.left >= first_published * block) ptx::arrive_at(stored_barrier(place.left / block), stored_threads);
#pragma unroll
      for (const double value : x) zero_if_finite = fma(value, 0.0, zero_if_finite);
    });
    if (zero_if_finite != 0) row_.note_bad(thread_id() % side);
    if (!below || warp_id() != 1) return;
#pragma unroll 1
    for (int step = first_published; step < steps; ++step) {
      ptx::wait_at(stored_barrier(step), stored_threads);
      if (lane_id() == 0) publish_columns((step + 1) * block);
      __syncwarp();
    }
    if (lane_id() == 0) ptx::store_release(row_.flags().finished(task_.row), task_.col + 1);
  }

  /// The first two counts may land out of order, which only delays a reader until the third.
  __device__ __forceinline__ void publish_columns(int count) const {
    ptx::store_release(row_.flags().solved(task_.row), task_.col * side + count);
  }

  const TileJob<double>& job_;
  Task task_;
  TileRow<double> row_;
  Columns shared_;
};

__global__ void __launch_bounds__(threads, 1) factor_chain_tile(const __grid_constant__ TileJob<double> job) {
  const int ticket = tile::take_ticket(job.flags);
  ptx::admit_next_kernel();
  Worker(job, task_of(ticket, static_cast<int>(ceil_div(job.lower.rows, side)), static_cast<int>(job.lower.batch)))
      .run();
}

}  // namespace

cudaError_t factor_tile_chain(cudaStream_t stream, const TileJob<double>& job) {
  const Index tiles = ceil_div(job.lower.rows, side);
  const Index tasks = (tasks_before(tiles, tiles) - 1) * job.lower.batch;
  return launch(factor_chain_tile, {stream, dim3(static_cast<unsigned>(tasks)), threads, shared_bytes}, job);
}

}  // namespace gamhal::cuda
