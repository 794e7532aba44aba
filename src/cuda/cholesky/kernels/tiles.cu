// A block owns one tile of L. It accumulates the tile's history in registers, left-looking, as the tiles to its left
// are published, and then solves against the diagonal tile above it.
//
// The block just below the diagonal goes on to factor the next diagonal tile, whose older history another block has
// prepared. So the chain from one diagonal tile to the next crosses global memory once. It crosses in two
// parts, so that most of the solve and of the update overlaps the factorization before it.
#include "cuda/cholesky/kernels/tiles.hpp"

#include <algorithm>

#include "cuda/cholesky/kernels/halves.cuh"
#include "cuda/cholesky/kernels/tile_task.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;

/// A solve takes these columns while the diagonal tile's later ones are still being factored.
using tile::early_columns;
/// Its warp pays for a fence, since it is idle in a factorization's first step.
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
        row_(job, task.member, task.row),
        own_{ptx::dynamic_shared<T>()},
        next_{own_.from(side)},
        diagonal_{diagonal_entry(lane_id()), diagonal_entry(lane_id() + warp_size)} {}

  __device__ __forceinline__ void run() {
    tile::RegisterTile<T> x = updated_input();
    __syncthreads();
    if (task_.row == task_.col) {
      x.store(next_);
      __syncthreads();
      if (task_.row > 0) {
        tile::store<threads>(row_.tile_at(task_.row, task_.row), row_.leading(), next_, row_.rows(), row_.rows());
        tile::publish(row_.flags().prepared(task_.row), side);
        row_.judge();
        return;
      }
    }
    const bool factors = task_.row == 0 || (task_.row == task_.col + 1 && Index{task_.row} * side < job_.lower.cols);
    if (task_.row > 0) {
      solve(x, factors);
      tile::publish(row_.flags().finished(task_.row), task_.col + 1, fencing_thread);
      if (!factors) keep_halves(x);
    }
    if (factors) row_.template factor<Product>(next_, tiny_rows());
    row_.judge();
  }

 private:
  /// About the diagonal entry of A in one of the tile's rows, where that matters.
  [[nodiscard]] __device__ __forceinline__ float diagonal_entry([[maybe_unused]] int row) const {
    if constexpr (fp32) {
      const int i = task_.row * side + min(row, row_.rows() - 1);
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

  /// The tile of A, less its history. A starts among the sum's leading bits, so that the many small terms are not each
  /// rounded at its magnitude.
  [[nodiscard]] __device__ __forceinline__ tile::RegisterTile<T> updated_input() {
    const int tiles = task_.row == task_.col ? max(task_.col - 1, 0) : task_.col;
    const auto wait_for_tiles = [&](int least) {
      return min(tiles,
                 tile::wait_for(row_.flags().finished(task_.row), least, row_.flags().finished(task_.col), least));
    };
    start_input();
    int ready = tiles > 0 ? wait_for_tiles(0) : 0;
    tile::BlockedSum<T> sum;
    take_input(sum.running);
    sum.settle_first();
    __syncthreads();

    const tile::Band<T> a = row_.band(task_.row);
    const tile::Band<T> b = row_.band(task_.col);
    const bool same = task_.row == task_.col;
    const auto settle = [&](int col) {
      if (!std::is_same_v<Product, tile::OneProduct> && col % sum.block_columns == 0 && col < tiles * side)
        sum.settle();
    };
    for (int done = 0; done < tiles; done = ready) {
      if (ready == done) ready = wait_for_tiles(done + 1);
      if (std::is_same_v<Product, tile::OneProduct> || tiny_rows().bits == 0) {
        tile::accumulate<Product, threads>(sum.running, own_, a, b, done * side, ready * side, tile::NoLift{}, settle,
                                           same);
      } else if constexpr (fp32) {
        tile::accumulate<Product, threads>(sum.running, own_, a, b, done * side, ready * side, own_lift(), settle,
                                           same);
      }
    }
    sum.finish();
    sum.running.for_each([](T& value, int /*row*/, int /*col*/) { value = -value; });
    return sum.running;
  }

  __device__ __forceinline__ void start_input() const {
    const bool diagonal = task_.row == task_.col;
    const auto a =
        job_.a.member(task_.member)
            .block(Index{task_.row} * side, Index{task_.col} * side, row_.rows(), diagonal ? row_.rows() : side);
    tile::start_gather<threads>(own_, a, diagonal);
  }

  __device__ __forceinline__ void take_input(tile::RegisterTile<T>& negated) {
    tile::finish_loads();
    if constexpr (fp32) {
      if (job_.halves.scales.data != nullptr)
        unscale_tile<threads>(own_, job_.halves, task_.member, task_.row * side, task_.col * side);
    }
    T zero_if_finite = 0;
    negated.for_each([&](T& value, int row, int col) {
      value = -own_(row, col);
      zero_if_finite = fma(value, T{0}, zero_if_finite);
    });
    row_.note_input(zero_if_finite);
  }

  /// Solves and stores the tile. With `factors`, it also brings the next diagonal tile up to date.
  __device__ __forceinline__ void solve(tile::RegisterTile<T>& x, bool factors) {
    const int* const columns = row_.flags().factored(task_.col);
    const int* const other = factors ? row_.flags().prepared(task_.row) : columns;
    const bool whole = tile::wait_for(columns, early_columns, other, early_columns) == side;
    start_loading_diagonal<0, early_columns>();
    ptx::commit_copies();
    if (whole) start_loading_diagonal<early_columns, side>();
    if (factors) start_loading_prepared();
    ptx::commit_copies();
    ptx::wait_copies<1>();
    __syncthreads();
    tile::LowerGram<T> gram;
    solve_columns<0, early_columns>(x, factors);
    if (!whole) {
      tile::wait_for(columns, side, columns, side);
      start_loading_diagonal<early_columns, side>();
    }
    if (factors) gram.template add<Product>(own_, 0, early_columns, tiny_rows());
    tile::finish_loads();
    solve_columns<early_columns, side>(x, factors);
    if (factors) {
      gram.template add<Product>(own_, early_columns, side, tiny_rows());
      gram.subtract_from(next_);
    }
  }

  /// With `factors`, the solved columns also take the place of the diagonal tile's.
  template <int First, int End>
  __device__ __forceinline__ void solve_columns(tile::RegisterTile<T>& x, bool factors) {
    tile::solve_register_tile<Product, First / tile::block, End / tile::block>(x, own_, own_, own_lift());
    if (factors) {
      __syncthreads();
      x.template store<First / tile::block, End / tile::block>(own_);
    }
    row_.template store<First / tile::block, End / tile::block>(x, task_.col);
    if (factors) __syncthreads();
  }

  template <int First, int End>
  __device__ __forceinline__ void start_loading_diagonal() const {
    tile::start_load_lower<threads, First, End>(own_, row_.tile_at(task_.col, task_.col), row_.leading());
  }

  __device__ __forceinline__ void start_loading_prepared() const {
    const T* const source = row_.tile_at(task_.row, task_.row);
    if (row_.rows() == side) {
      tile::start_load_lower<threads, 0, side>(next_, source, row_.leading());
    } else {
      tile::start_gather<threads>(
          next_, DeviceView<const T>::col_major(source, row_.rows(), row_.rows(), row_.leading()), true);
    }
  }

  [[nodiscard]] __device__ auto own_lift() const { return tiny_rows().at(tile::RegisterTile<T>::top()); }

  __device__ __forceinline__ void keep_halves([[maybe_unused]] const tile::RegisterTile<T>& x) const {
    if constexpr (fp32) {
      if (job_.halves.high.data == nullptr || Index{task_.row} * side < job_.lower.cols) return;
      store_halves(x, job_.halves, task_.member, task_.row * side, task_.col * side);
    }
  }

  const TileJob<T>& job_;
  Task task_;
  TileRow<T> row_;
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
  Worker<Product>(job, {uniform(task.member), uniform(task.row), uniform(task.col)}).run();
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
