// A block owns one tile of L. It accumulates the tile's history in registers, left-looking, as the tiles to its left
// are published, and then solves against the diagonal tile above it.
//
// The block just below the diagonal goes on to factor the next diagonal tile, whose older history another block has
// prepared. So the chain from one diagonal tile to the next crosses global memory once. It crosses in two
// parts, so that most of the solve and of the update overlaps the factorization before it.
#include "cuda/cholesky/kernels/tiles.hpp"

#include <algorithm>

#include "cuda/cholesky/kernels/halves.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/diagonal.cuh"
#include "cuda/primitives/tile/register_tile.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;

/// A solve takes these columns while the diagonal tile's later ones are still being factored.
constexpr int early_columns = 40;
/// Its warp pays for the fences, since it is idle in a factorization's first step and from `early_columns` on.
constexpr int fencing_thread = threads - 1;

/// Tile (row, col) of one member. Tile (0, 0) is factored; any other diagonal tile is only prepared.
struct Task {
  int member;
  int row;
  int col;
};

/// The tasks of one member in the columns of tiles before `col`, but for (0, 0). The last column has one fewer.
template <class Integer>
constexpr Integer tasks_before(Integer col, Integer rows) {
  return col * rows - col * (col - 1) / 2;
}

/// The order is: every (0, 0); then column by column, and within it member by member, the next diagonal tile and the
/// tiles below the diagonal.
__device__ Task task_of(int ticket, int rows, int cols, int batch) {
  if (ticket < batch) return {ticket, 0, 0};
  ticket -= batch;

  const int per_member = ticket / batch;
  int col = 0;
  for (int step = 1 << (31 - __clz(cols)); step > 0; step /= 2) {
    if (col + step < cols && tasks_before(col + step, rows) <= per_member) col += step;
  }
  const int prepares = col + 1 < cols ? 1 : 0;
  const int count = rows - col - 1 + prepares;
  ticket -= tasks_before(col, rows) * batch;
  const int position = ticket % count;
  if (position < prepares) return {ticket / count, col + 1, col + 1};
  return {ticket / count, col + 1 + position - prepares, col};
}

/// The same for a launch that goes on from a leading square of `done` tiles a side. Left of that square's last column
/// it has only the new rows, and from there on the usual order.
__device__ Task continued_task_of(int ticket, int rows, int done) {
  const int number = ticket - tasks_before(done, done);
  const int height = rows - done;
  if (number >= height * (done - 1)) return task_of(ticket, rows, rows, 1);
  return {0, done + number % height, number / height};
}

template <class Product>
class Worker {
  using T = typename Product::Value;
  static constexpr bool fp32 = std::is_same_v<T, float>;

 public:
  static constexpr int shared_columns = tile::Pipeline<T>::columns;
  static_assert(shared_columns >= 2 * side);

  __device__ Worker(const TileJob<T>& job, Task task)
      : job_(job),
        task_(task),
        lower_(job.lower.address(0, 0, task.member)),
        leading_(static_cast<int>(job.lower.col_stride)),
        rows_(tile::extent(job.lower.rows, Index{task.row} * side)),
        flags_(TileFlags::of(job.flags, job.lower.rows, task.member)),
        own_{ptx::dynamic_shared<T>()},
        next_{own_.from(side)},
        diagonal_{diagonal_entry(lane_id()), diagonal_entry(lane_id() + warp_size)} {}

  __device__ __forceinline__ void run() const {
    tile::RegisterTile<T> x = updated_input();
    __syncthreads();
    if (task_.row == task_.col) {
      x.store(next_);
      __syncthreads();
      if (task_.row > 0) {
        tile::store<threads>(tile_at(task_.row, task_.row), leading_, next_, rows_, rows_);
        tile::publish(flags_.prepared(task_.row), side);
        return;
      }
    }
    const bool factors = task_.row == 0 || (task_.row == task_.col + 1 && Index{task_.row} * side < job_.lower.cols);
    int first_bad = side;
    if (task_.row > 0) {
      first_bad = solve(x, factors);
      tile::publish(flags_.finished(task_.row), task_.col + 1, fencing_thread);
      if (!factors) keep_halves(x);
    }
    if (factors) {
      factor();
      if (tile::row_is_bad(next_, rows_, true)) first_bad = min(first_bad, thread_id() % side);
    }
    report_first(first_bad);
  }

 private:
  [[nodiscard]] __device__ T* tile_at(int row, int col) const {
    return lower_ + row * side + Index{col} * side * leading_;
  }

  /// About the diagonal entry of A in one of the tile's rows, where that matters.
  [[nodiscard]] __device__ __forceinline__ float diagonal_entry([[maybe_unused]] int row) const {
    if constexpr (fp32) {
      const int i = task_.row * side + min(row, rows_ - 1);
      if (job_.a.data != job_.lower.data) return *job_.a.address(i, i, task_.member);
      if (job_.halves.scales.data != nullptr)
        return unscaling_of(job_.halves, task_.member, i) * unscaling_of(job_.halves, task_.member, i);
    }
    return 1;
  }

  [[nodiscard]] __device__ __forceinline__ auto tiny_rows() const {
    if constexpr (fp32) {
      return tile::TinyRows::of(diagonal_[0], diagonal_[1]);
    } else {
      return tile::NoLift{};
    }
  }

  /// The tile of A, less its history.
  ///
  /// The history is summed apart from A, so that its many small terms are not each rounded at A's magnitude. Only its
  /// newest tile, which is the one that the block waits for, comes after A.
  [[nodiscard]] __device__ __forceinline__ tile::RegisterTile<T> updated_input() const {
    const int tiles = task_.row == task_.col ? max(task_.col - 1, 0) : task_.col;
    const int older = max(tiles - 1, 0);
    const tile::Band<T> a{tile_at(task_.row, 0), leading_, rows_};
    const tile::Band<T> b{tile_at(task_.col, 0), leading_, tile::extent(job_.lower.rows, Index{task_.col} * side)};
    tile::BlockedSum<T> sum;
    const auto settle = [&](int col) {
      if (!std::is_same_v<Product, tile::OneProduct> && col % sum.block_columns == 0 && col < older * side)
        sum.settle();
    };
    int ready = 0;
    for (int done = 0;;) {
      if (done == older) subtract_input(sum);
      if (done == tiles) break;
      if (ready == done) {
        ready = tile::wait_for(flags_.finished(task_.row), done + 1, flags_.finished(task_.col), done + 1);
      } else {
        __syncthreads();
      }
      const int end = done < older ? min(ready, older) : tiles;
      if (std::is_same_v<Product, tile::OneProduct> || tiny_rows().bits == 0) {
        tile::accumulate<Product, threads>(sum.running, own_, a, b, done * side, end * side, tile::NoLift{}, settle);
      } else if constexpr (fp32) {
        tile::accumulate<Product, threads>(sum.running, own_, a, b, done * side, end * side, own_lift(), settle);
      }
      done = end;
    }
    sum.running.for_each([](T& value, int /*row*/, int /*col*/) { value = -value; });
    return sum.running;
  }

  __device__ __forceinline__ void subtract_input(tile::BlockedSum<T>& sum) const {
    const bool diagonal = task_.row == task_.col;
    const auto a = job_.a.member(task_.member)
                       .block(Index{task_.row} * side, Index{task_.col} * side, rows_, diagonal ? rows_ : side);
    __syncthreads();
    tile::start_gather<threads>(own_, a, diagonal);
    tile::finish_loads();
    if constexpr (fp32) {
      if (job_.halves.scales.data != nullptr)
        unscale_tile<threads>(own_, job_.halves, task_.member, task_.row * side, task_.col * side);
    }
    T zero_if_finite = 0;
    sum.finish([&](int row, int col) {
      zero_if_finite = fma(own_(row, col), T{0}, zero_if_finite);
      return -own_(row, col);
    });
    if (job_.scan && __any_sync(all_lanes, zero_if_finite != 0) && lane_id() == 0) {
      report(job_.reporter, task_.member, status_word::factor_failure(Errc::not_finite));
    }
  }

  /// Solves and stores the tile. With `factors`, it also brings the next diagonal tile up to date. Returns this
  /// thread's first row that is not finite, and so has a pivot that is not positive; or `side`.
  __device__ __forceinline__ int solve(tile::RegisterTile<T>& x, bool factors) const {
    const int* const columns = flags_.factored(task_.col);
    const int* const other = factors ? flags_.prepared(task_.row) : columns;
    const bool whole = tile::wait_for(columns, early_columns, other, early_columns) == side;
    start_loading_diagonal<0, early_columns>();
    ptx::commit_copies();
    if (whole) start_loading_diagonal<early_columns, side>();
    if (factors) start_loading_prepared();
    ptx::commit_copies();
    ptx::wait_copies<1>();
    __syncthreads();
    tile::LowerGram<T> gram;
    T zero_if_finite[2] = {};
    solve_columns<0, early_columns>(x, factors, zero_if_finite);
    if (factors) gram.template add<Product>(own_, 0, early_columns, tiny_rows());

    if (!whole) {
      tile::wait_for(columns, side, columns, side);
      start_loading_diagonal<early_columns, side>();
    }
    tile::finish_loads();
    solve_columns<early_columns, side>(x, factors, zero_if_finite);
    if (factors) {
      gram.template add<Product>(own_, early_columns, side, tiny_rows());
      gram.subtract_from(next_);
    }
    if (zero_if_finite[0] != 0) return own_row(0);
    return zero_if_finite[1] != 0 ? own_row(1) : side;
  }

  /// With `factors`, the solved columns also take the place of the diagonal tile's.
  template <int First, int End>
  __device__ __forceinline__ void solve_columns(tile::RegisterTile<T>& x, bool factors, T (&zero_if_finite)[2]) const {
    tile::solve_register_tile<Product, First / tile::block, End / tile::block>(x, own_, own_, own_lift());
    if (factors) {
      __syncthreads();
      x.template store<First / tile::block, End / tile::block>(own_);
    }
    T* to = tile_at(task_.row, task_.col) + (own_row(0) + (First + tile::Fragment<T>::col(0)) * leading_);
#pragma unroll
    for (int j = First / tile::block; j < End / tile::block; ++j, to += tile::block * leading_) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        if (own_row(e / 2) < rows_) (to + e % 2 * leading_)[e / 2 * 8] = x.f[j].v[e];
        zero_if_finite[e / 2] = fma(x.f[j].v[e], T{0}, zero_if_finite[e / 2]);
      }
    }
    if (factors) __syncthreads();
  }

  [[nodiscard]] static __device__ int own_row(int half) {
    return tile::RegisterTile<T>::top() + tile::Fragment<T>::row(2 * half);
  }

  template <int First, int End>
  __device__ __forceinline__ void start_loading_diagonal() const {
    tile::start_load<threads, End - First>(own_.from(First), tile_at(task_.col, task_.col) + First * leading_, leading_,
                                           side);
  }

  __device__ __forceinline__ void start_loading_prepared() const {
    const T* const source = tile_at(task_.row, task_.row);
    if (rows_ == side) {
      tile::start_load<threads, side>(next_, source, leading_, side);
    } else {
      tile::start_gather<threads>(next_, DeviceView<const T>::col_major(source, rows_, rows_, leading_), true);
    }
  }

  [[nodiscard]] __device__ auto own_lift() const { return tiny_rows().at(tile::RegisterTile<T>::top()); }

  __device__ __forceinline__ void keep_halves([[maybe_unused]] const tile::RegisterTile<T>& x) const {
    if constexpr (fp32) {
      if (job_.halves.high.data == nullptr || Index{task_.row} * side < job_.lower.cols) return;
      store_halves(x, job_.halves, task_.member, task_.row * side, task_.col * side);
    }
  }

  __device__ __forceinline__ void factor() const {
    tile::factor_diagonal<Product>(next_, rows_, tiny_rows(), [&](const tile::FinishedColumns<T>& columns) {
      columns.store(tile_at(task_.row, task_.row), leading_, rows_);
      const int done = columns.left + tile::block;
      if (done != early_columns && done < rows_) return;
      __syncwarp();
      if (thread_id() == fencing_thread) ptx::store_release(flags_.factored(task_.row), done < rows_ ? done : side);
    });
  }

  /// By a warp: reports the first of its threads' rows, if that is in the tile, as a failed pivot.
  __device__ __forceinline__ void report_first(int row) const {
    if (__all_sync(all_lanes, row >= rows_)) return;
    const Index pivot =
        job_.first_pivot + Index{task_.row} * side + warp_reduce(row, [](int a, int b) { return min(a, b); });
    if (lane_id() == 0)
      report(job_.reporter, task_.member, status_word::factor_failure(Errc::not_positive_definite, pivot));
  }

  const TileJob<T>& job_;
  Task task_;
  T* lower_;
  int leading_;
  int rows_;
  TileFlags flags_;
  /// Two tiles of shared memory, which together are also the ring of `accumulate`.
  tile::Columns<T> own_;   ///< The diagonal tile above, and then this block's own.
  tile::Columns<T> next_;  ///< The diagonal tile that this block factors.
  float diagonal_[2];      ///< Loaded early, so that nothing waits for it.
};

template <class Product>
__global__ void __launch_bounds__(threads, sizeof(typename Product::Value) == 4 ? 4 : 3)
    factor_tile(const __grid_constant__ TileJob<typename Product::Value> job) {
  const auto rows = static_cast<int>(ceil_div(job.lower.rows, side));
  const auto cols = static_cast<int>(ceil_div(job.lower.cols, side));
  const int ticket = tile::take_ticket(job.flags);
  ptx::admit_next_kernel();  // The solves may start once every block has.
  const bool continues = std::is_same_v<typename Product::Value, double> && job.first_row > 0;
  const Task task = continues ? continued_task_of(ticket, rows, static_cast<int>(job.first_row / side))
                              : task_of(ticket, rows, cols, static_cast<int>(job.lower.batch));
  if (job.only != nullptr && job.only[task.member] == 0) return;
  Worker<Product>(job, task).run();
}

template <class Product, class T>
cudaError_t launch_tiles(cudaStream_t stream, const TileJob<T>& job) {
  const Index rows = ceil_div(job.lower.rows, side);
  const Index cols = ceil_div(job.lower.cols, side);
  // The ticket counter runs on from the launch before.
  const auto tickets_before = [&](Index column) {
    const Index col = ceil_div(std::min(column, job.lower.cols), side);
    return (tasks_before(col, rows) + (col > 0 && col < cols ? 1 : 0)) * job.lower.batch;
  };
  const Index done = job.first_row / side;
  const Index tasks = tickets_before(job.end_col) - tickets_before(job.first_col) - tasks_before(done, done);
  if (tasks == 0) return cudaSuccess;
  constexpr std::size_t shared_bytes = sizeof(T) * Worker<Product>::shared_columns * tile::Columns<T>::stride;
  const auto crowding_out = [&](int resident) {
    return std::max(std::size_t{shared_bytes}, (job.shared_room + 1024) / (resident + 1));
  };
  const std::size_t asked = job.most_resident == 0 ? shared_bytes : crowding_out(job.most_resident);
  return launch(factor_tile<Product>, {stream, dim3(static_cast<unsigned>(tasks)), threads, asked, crowding_out(1)},
                job);
}

}  // namespace

cudaError_t factor_tiles(cudaStream_t stream, const TileJob<double>& job) {
  return launch_tiles<tile::Fp64Product>(stream, job);
}

cudaError_t factor_tiles(cudaStream_t stream, const TileJob<float>& job) {
  return job.one_product ? launch_tiles<tile::OneProduct>(stream, job)
                         : launch_tiles<tile::SplitProduct<>>(stream, job);
}

}  // namespace gamhal::cuda
