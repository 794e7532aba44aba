// Householder QR with column pivoting, one reflector at a time. Some lanes own a column, and sum its squares afresh
// while they reflect it, so no norm is ever downdated.
#include <bit>

#include "cuda/pivoted_qr/kernels/member.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/report.cuh"

namespace gamhal::cuda::pivoted_qr {
namespace {

/// In place of the step, for a column that may still be chosen and for one that may not.
constexpr int open = -1;
constexpr int barred = -2;

/// Too near underflow to make a reflector of, whatever the tolerance.
constexpr double negligible_squares = 0x1p-900;

__device__ int column_of(Bid bid) { return static_cast<int>(~static_cast<unsigned>(bid)); }

/// The leading bits of a positive value, and below them the column, so that the first of equals wins.
__device__ Bid bid_of(double value, int column, int bits) {
  const int dropped = 20 - bits;
  const auto leading = static_cast<unsigned>((__double2hiint(value) + (1 << (dropped - 1))) >> dropped);
  return Bid{leading + 1} << 32 | ~static_cast<unsigned>(column);
}

/// A thread's part in factoring a member. The calls that give a Bid give the best of this thread's columns.
template <class T>
struct Worker {
  const FactorJob<T>& job;
  Member<T> a;
  Share share;

  /// Records what is left of a column.
  [[nodiscard]] __device__ Bid bid(int j, double squares) const {
    a.left[j] = squares;
    if (a.steps[j] != open || !(squares > negligible_squares)) return 0;
    const double distance = squares / a.norms[j];
    return distance > job.tolerance * job.tolerance ? bid_of(distance, j, job.compared_bits) : 0;
  }

  /// Scales the source into the member. A column that is not finite is reported, and becomes zero.
  [[nodiscard]] __device__ Bid load(Index member) const {
    const bool triangle = job.source.data != job.work.data;
    Bid best = 0;
    share.for_each(0, a.cols, [&](int j, bool valid) {
      const Vector<const T> source{job.source.address(0, j, member), job.source.row_stride};
      const int end = !valid ? 0 : (triangle ? j + 1 : a.rows);
      int exponent = exponent_of_zero;
#pragma unroll 4
      for (int i = share.lane(); i < end; i += share.lanes) exponent = max(exponent, exponent_of(source[i]));
      exponent = reduce_lanes(exponent, share.lanes, Larger{});
      const bool finite = exponent != exponent_of_infinity;
      const int shift = shift_for(exponent);
      double squares = 0;
#pragma unroll 4
      for (int i = valid ? share.lane() : a.rows; i < a.rows; i += share.lanes) {
        const T value = finite && i < end ? static_cast<T>(source[i] * power_of_two(shift)) : T{0};
        a.column(j)[i] = value;
        squares = fma(double{value}, double{value}, squares);
      }
      squares = reduce_lanes(squares, share.lanes);
      if (!valid || share.lane() != 0) return;
      if (!finite) report(job.reporter, member, status_word::factor_failure(Errc::not_finite));
      a.shifts[j] = squares > 0 ? shift : 0;
      a.steps[j] = open;
      a.norms[j] = squares;
      best = max(best, bid(j, squares));
    });
    return best;
  }

  /// Reflects the columns that have not been chosen. Their bids are for the rows from `counted` down.
  [[nodiscard]] __device__ Bid reflect(const Reflector<T>& h, int pivot, int counted) const {
    Bid best = 0;
    share.for_each(0, a.cols, [&](int j, bool valid) {
      const bool active = valid && j != pivot && a.steps[j] < 0;
      if (!__any_sync(all_lanes, active)) return;
      const Vector<T> x = a.column(j);
      const int first = active ? h.top + share.lane() : a.rows;
      double dot = 0;
#pragma unroll 4
      for (int i = first; i < a.rows; i += share.lanes) dot = fma(h[i], double{x[i]}, dot);
      const double multiple = -h.weight * reduce_lanes(dot, share.lanes);
      double squares = 0;
      // In batches, since the compiler may not move a load above a store.
      constexpr int batch = 4;
      for (int top = first; top < a.rows; top += batch * share.lanes) {
        T values[batch];
#pragma unroll
        for (int k = 0; k < batch; ++k) {
          const int i = top + k * share.lanes;
          values[k] = i < a.rows ? static_cast<T>(fma(multiple, h[i], double{x[i]})) : T{0};
        }
#pragma unroll
        for (int k = 0; k < batch; ++k) {
          const int i = top + k * share.lanes;
          if (i < a.rows) x[i] = values[k];
          if (i >= counted) squares = fma(double{values[k]}, double{values[k]}, squares);
        }
      }
      squares = reduce_lanes(squares, share.lanes);
      if (active && share.lane() == 0) best = max(best, bid(j, squares));
    });
    return best;
  }

  [[nodiscard]] __device__ Bid eliminate(int step, int pivot) const {
    const double beta = -copysign(sqrt(a.left[pivot]), double{a.column(pivot)[step]});
    if (share.block == 0 && thread_id() == 0) {
      a.order[step] = pivot;
      a.steps[pivot] = step;
      a.diagonal[step] = beta;
    }
    return reflect({a.column(pivot), step, beta}, pivot, step + 1);
  }

  // The rest is for a block that has the member to itself.

  /// The step whose column is nearest to the span of the other kept ones, if one round of inverse iteration shows that
  /// it is too near; or −1. With R at unit norms and R v = y, column j is within ‖y‖ / |vⱼ| of that span.
  [[nodiscard]] __device__ int hidden_dependence(int rank) const {
    const Vector<double> v{a.left};
    for (int j = thread_id(); j < rank; j += block_threads()) {
      const auto noise = static_cast<unsigned>(j + 1) * 0x9e3779b9U;
      const double size = 1 + (noise >> 22) * 0x1p-10;
      v[a.order[j]] = ((noise * noise >> 19) % 2 == 0 ? size : -size) * sqrt(a.norms[a.order[j]]);
    }
    forward_substitute(a, rank, v);
    int exponent = exponent_of_zero;
    for (int j = thread_id(); j < rank; j += block_threads()) exponent = max(exponent, exponent_of(v[a.order[j]]));
    const double scale = power_of_two(shift_for(reduce(exponent, Larger{})));
    double squares = 0;
    for (int j = thread_id(); j < rank; j += block_threads()) {
      const double y = v[a.order[j]] *= scale;
      squares = fma(y, y, squares);
    }
    const double length = sqrt(reduce(squares));
    back_substitute(a, rank, v);
    Bid best = 0;
    for (int j = thread_id(); j < rank; j += block_threads()) {
      const double share_of_column = fabs(v[a.order[j]]) * sqrt(a.norms[a.order[j]]);
      if (share_of_column * job.hidden_tolerance >= length) best = max(best, bid_of(share_of_column, j, 19));
    }
    best = reduce(best, Larger{});
    return best == 0 ? -1 : column_of(best);
  }

  /// Undoes the steps from `first` on, and bars the column of that one. Gives the block's best bid.
  [[nodiscard]] __device__ Bid take_back(int first, int rank) const {
    Bid best = 0;
    for (int step = rank - 1; step >= first; --step) {
      const int pivot = a.order[step];
      best = reduce(reflect({a.column(pivot), step, a.diagonal[step]}, pivot, step), Larger{});
      if (thread_id() == 0) a.steps[pivot] = step == first ? barred : open;
      __syncthreads();
    }
    return best;
  }

  __device__ void list_dropped_columns(int rank) const {
    if (warp_id() != 0) return;
    if (lane_id() == 0) *a.ranks = rank;
    for (int first = 0, listed = rank; first < a.cols; first += warp_size) {
      const int j = first + lane_id();
      const bool dropped = j < a.cols && a.steps[j] < 0;
      const unsigned votes = __ballot_sync(all_lanes, dropped);
      if (dropped) a.order[listed + std::popcount(votes & ((1U << lane_id()) - 1))] = j;
      listed += std::popcount(votes);
    }
  }

  /// Goes on from `rank` steps, after which `best` is the block's best bid.
  __device__ void complete(int rank, Bid best) const {
    while (true) {
      for (; best != 0; ++rank) best = reduce(eliminate(rank, column_of(best)), Larger{});
      const int hidden = hidden_dependence(rank);
      if (hidden < 0) break;
      best = take_back(hidden, rank);
      rank = hidden;
    }
    list_dropped_columns(rank);
  }
};

/// A block owns one member at a time. With `resumes`, launches have chosen the pivots already.
template <class T, bool Cached>
__global__ void __launch_bounds__(max_threads) factor_member(const __grid_constant__ FactorJob<T> job, bool resumes) {
  for (Index member = blockIdx.x; member < job.work.batch; member += gridDim.x) {
    const Member<T> home(job.work, job.records, member);
    Worker<T> worker{job, home, {job.block.lanes}};
    if constexpr (Cached) {
      worker.a.data = ptx::dynamic_shared<T>();
      worker.a.row_stride = 1;
      worker.a.col_stride = job.block.leading;
    }
    const int rank = resumes ? *home.ranks : 0;
    worker.complete(rank, reduce(resumes ? 0 : worker.load(member), Larger{}));
    if constexpr (Cached) {
      for (int e = thread_id(); e < home.rows * home.cols; e += block_threads()) {
        home.column(e / home.rows)[e % home.rows] = worker.a.column(e / home.rows)[e % home.rows];
      }
      __syncthreads();
    }
  }
}

/// A block owns some columns of one member, for one step, and leaves its best bid for the next launch. Step −1 loads.
template <class T>
__global__ void __launch_bounds__(spread_threads)
    factor_step(const __grid_constant__ FactorJob<T> job, int step, Bid* all_bids) {
  const Index member = blockIdx.y;
  const auto blocks = static_cast<int>(gridDim.x);
  const Worker<T> worker{job, {job.work, job.records, member}, {job.block.lanes, static_cast<int>(blockIdx.x), blocks}};
  Bid* const bids = all_bids + 2 * blocks * member;
  Bid best = 0;
  if (step >= 0) {
    for (int k = thread_id(); k < blocks; k += spread_threads) best = max(best, bids[(step & 1) * blocks + k]);
    best = reduce(best, Larger{});
  }
  if (grid_thread_id() == 0 && (step < 0 || best != 0)) *worker.a.ranks = step + 1;
  if (step < 0) {
    best = worker.load(member);
  } else if (best != 0) {
    best = worker.eliminate(step, column_of(best));
  }
  best = reduce(best, Larger{});
  if (thread_id() == 0) bids[(~step & 1) * blocks + blockIdx.x] = best;
}

/// A thread owns one element at a time.
template <class T>
__global__ void copy_upper(const __grid_constant__ FactorJob<T> job, DeviceView<T> upper) {
  for (Index e = grid_thread_id(); e < upper.rows * upper.cols * upper.batch; e += grid_threads()) {
    const Index i = e % upper.rows;
    const Index j = e / upper.rows % upper.cols;
    const Index member = e / upper.rows / upper.cols;
    const Member<T> r(job.work, job.records, member);
    T value = 0;
    if (i <= j && i < *r.ranks) {
      const double scaled = i == j ? r.diagonal[i] : r.column(r.order[j])[i];
      value = static_cast<T>(scaled * copysign(power_of_two(-r.shifts[r.order[j]]), r.diagonal[i]));
    }
    *upper.address(i, j, member) = value;
    if (!isfinite(value)) report(job.reporter, member, status_word::factor_failure(Errc::not_finite));
  }
}

}  // namespace

template <class T>
cudaError_t factor_by_blocks(cudaStream_t stream, const FactorJob<T>& job) {
  const auto bytes = static_cast<std::size_t>(job.block.leading * job.work.cols) * sizeof(T);
  return launch(bytes > 0 ? factor_member<T, true> : factor_member<T, false>,
                {stream, strided_grid(job.work.batch), job.block.threads, bytes, max_cached_bytes}, job, false);
}

template <class T>
cudaError_t factor_by_launches(cudaStream_t stream, const FactorJob<T>& job, Index blocks, Bid* bids) {
  const dim3 grid(static_cast<unsigned>(blocks), static_cast<unsigned>(job.work.batch));
  for (int step = -1; step < job.work.rows && step < job.work.cols; ++step) {
    const cudaError_t status = launch(factor_step<T>, {stream, grid, spread_threads}, job, step, bids);
    if (status != cudaSuccess) return status;
  }
  return launch(factor_member<T, false>, {stream, strided_grid(job.work.batch), job.block.threads}, job, true);
}

template <class T>
cudaError_t write_upper(cudaStream_t stream, const FactorJob<T>& job, DeviceView<T> upper) {
  constexpr int threads = 256;
  return launch(copy_upper<T>, {stream, strided_grid(upper.rows * upper.cols * upper.batch, threads), threads}, job,
                upper);
}

template cudaError_t factor_by_blocks(cudaStream_t, const FactorJob<float>&);
template cudaError_t factor_by_blocks(cudaStream_t, const FactorJob<double>&);
template cudaError_t factor_by_launches(cudaStream_t, const FactorJob<float>&, Index, Bid*);
template cudaError_t factor_by_launches(cudaStream_t, const FactorJob<double>&, Index, Bid*);
template cudaError_t write_upper(cudaStream_t, const FactorJob<float>&, DeviceView<float>);
template cudaError_t write_upper(cudaStream_t, const FactorJob<double>&, DeviceView<double>);

}  // namespace gamhal::cuda::pivoted_qr
