// What follows Qᵀ B in least squares. Judging the rank of a member, solving for a column and summing a part of its
// residual are each a block's task, and all run at once. A second kernel then checks the results of the sound members.
#include <algorithm>

#include "cuda/primitives/launch.cuh"
#include "cuda/qr/kernels/block_vector.cuh"
#include "cuda/qr/kernels/conditioning.cuh"
#include "cuda/qr/kernels/long_sum.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int finishing_threads = 256;
constexpr Index least_rows_per_part = 8192;

/// Both triangular solves take R this many columns at a time, each scaled so that its diagonal entry is about 1.
constexpr int step = warp_size;

struct DiagonalBlock {
  double entries[step][step + 1];  ///< By column, then by row.
  double factors[step];
  double dots[step];
  double norms[step];
  double unknowns[step];
};

template <class T>
struct Tasks {
  Substitution<T> job;
  double* rank_space;
  DeviceView<double> norm_parts;  ///< Parts × columns. With one part, it is the result.

  [[nodiscard]] constexpr Index reflectors() const { return job.qr.rows < job.qr.cols ? job.qr.rows : job.qr.cols; }
  [[nodiscard]] constexpr Index per_member() const { return 1 + job.c.cols * (1 + norm_parts.rows); }
  /// The first dependent column or the number of columns, then y, then the columns' norms.
  [[nodiscard]] __device__ double* verdict(Index member) const {
    return rank_space + member * rank_scratch(reflectors());
  }
};

template <class T>
__device__ int column_shift(DeviceView<const T> r, Index j) {
  return shift_to<T>(0, exponent_field(*r.address(j, j)));
}

/// Starts and ends with a barrier.
template <class T>
__device__ void load_diagonal(DeviceView<const T> r, Index first, int width, DiagonalBlock& block) {
  __syncthreads();
#pragma unroll 4
  for (int j = warp_id(); j < width; j += static_cast<int>(blockDim.x) / warp_size) {
    const double entry = lane_id() <= j ? *r.address(first + lane_id(), first + j) : 0;
    const auto factor = power_of_two<double>(column_shift(r, first + j));
    block.entries[j][lane_id()] = entry * factor;
    if (lane_id() == 0) block.factors[j] = factor;
  }
  __syncthreads();
}

/// Solves with the scaled columns of the square `r`, in place. `result(i, unknown)` gives what to store.
template <class T, class U, class Result>
__device__ void back_substitute(DeviceView<const T> r, Vector<U> x, DiagonalBlock& block, const Result& result) {
  for (Index first = round_up(r.cols, step) - step; first >= 0; first -= step) {
    const int width = static_cast<int>(min(r.cols - first, Index{step}));
    load_diagonal(r, first, width, block);
    if (warp_id() == 0) {
      const int i = min(lane_id(), width - 1);
      const double inverse = 1 / block.entries[i][i];
      double y = x[first + i];
#pragma unroll 8
      for (int j = width - 1; j > 0; --j) {
        const double entry = block.entries[j][i];
        const double unknown = __shfl_sync(all_lanes, y * inverse, j);
        if (i < j) y -= unknown * entry;
      }
      block.unknowns[lane_id()] = y * inverse;
      __syncwarp();
      if (lane_id() < width) x[first + i] = static_cast<U>(result(first + i, y * inverse));
    }
    __syncthreads();
    for (Index i = thread_id(); i < first; i += blockDim.x) {
      double sum = 0;
#pragma unroll 16
      for (int j = 0; j < width; ++j) sum += block.unknowns[j] * (*r.address(i, first + j) * block.factors[j]);
      x[i] = static_cast<U>(x[i] - sum);
    }
  }
  __syncthreads();
}

/// Writes the y of conditioning.cuh, and the norms of the scaled columns.
template <class T>
__device__ void probe_forward(DeviceView<const T> r, double tolerance, double* y, double* norms, DiagonalBlock& block) {
  for (Index first = 0; first < r.cols; first += step) {
    const int width = static_cast<int>(min(r.cols - first, Index{step}));
    load_diagonal(r, first, width, block);
    for (int j = warp_id(); j < width; j += static_cast<int>(blockDim.x) / warp_size) {
      const Vector<const T> column = column_of(r, first + j, 0);
      double squares = block.entries[j][lane_id()] * block.entries[j][lane_id()];
      double dot = 0;
#pragma unroll 8
      for (Index i = lane_id(); i < first; i += warp_size) {
        const double entry = column[i] * block.factors[j];
        squares += entry * entry;
        dot += entry * y[i];
      }
      squares = warp_reduce(squares);
      dot = warp_reduce(dot);
      if (lane_id() != 0) continue;
      block.norms[j] = squares;
      block.dots[j] = dot;
    }
    __syncthreads();
    if (warp_id() != 0) continue;
    const int j = min(lane_id(), width - 1);
    const double norm = sqrt(block.norms[j]);
    const ProbedColumn<double> column(first + j, norm, block.entries[j][j], tolerance);
    double dot = block.dots[j];
#pragma unroll 8
    for (int i = 0; i < width - 1; ++i) {
      const double entry = block.entries[j][i];
      const double earlier = __shfl_sync(all_lanes, column.entry(dot), i);
      if (i < j) dot += entry * earlier;
    }
    if (lane_id() < width) {
      y[first + j] = column.entry(dot);
      norms[first + j] = norm;
    }
  }
  __syncthreads();
}

/// The first dependent column of the square `r`, or its order.
template <class T>
__device__ Index first_dependent(DeviceView<const T> r, double tolerance, double* y, DiagonalBlock& block) {
  const Index n = r.cols;
  double* norms = y + n;
  probe_forward(r, tolerance, y, norms, block);
  const auto over_entries = [&](auto op, const auto& term) {
    double value = 0;
    for (Index j = thread_id(); j < n; j += blockDim.x) value = op(value, term(j));
    return reduce(value, op);
  };
  const auto square = [&](Index j) { return y[j] * y[j]; };
  const double y_squares = over_entries(Sum{}, square);
  const double large = dependent_from(over_entries(Largest{}, [&](Index j) { return fabs(y[j]); }), tolerance);
  const double suspects =
      over_entries(Larger{}, [&](Index j) { return fabs(y[j]) < large ? 0 : static_cast<double>(n - j); });

  back_substitute(r, Vector<double>{y, 1}, block, [&](Index j, double unknown) { return unknown * norms[j]; });
  return well_conditioned(y_squares, over_entries(Sum{}, square), tolerance) ? n : n - static_cast<Index>(suspects);
}

template <class T>
__device__ void judge(const Tasks<T>& tasks, Index member, DiagonalBlock& block) {
  const Substitution<T>& job = tasks.job;
  const Index order = tasks.reflectors();
  double* verdict = tasks.verdict(member);
  const Index dependent =
      first_dependent(job.qr.member(member).block(0, 0, order, order), job.rank_tolerance, verdict + 1, block);
  if (thread_id() != 0) return;
  *verdict = static_cast<double>(dependent);
  report_failed_factor(job.status.reporter, job.status.first_member + member);
  if (dependent < job.qr.cols) report_dependent(job.status, member, dependent);
}

template <class T>
__device__ void solve(DeviceView<const T> r, Vector<const T> c, Vector<T> x, DiagonalBlock& block) {
  const int c_shift = shift_for(c, 0, r.cols);
  for (Index i = thread_id(); i < r.cols; i += blockDim.x) x[i] = c[i] * power_of_two<T>(c_shift);
  back_substitute(r, x, block, [&](Index j, double unknown) { return ldexp(unknown, column_shift(r, j) - c_shift); });
}

template <class T>
__device__ double norm_of(Vector<const T> x, Index first, Index end) {
  const int shift = shift_for(x, first, end);
  LongSum<double> squares;
#pragma unroll 8
  for (Index i = first + thread_id(); i < end; i += blockDim.x) {
    const double value = x[i] * power_of_two<double>(shift);
    squares.add_product(value, value);
  }
  return sqrt(reduce(squares.rounded)) * power_of_two<double>(-shift);
}

template <class T>
__global__ void __launch_bounds__(max_threads) run_tasks(Tasks<T> tasks) {
  __shared__ DiagonalBlock block;
  const Substitution<T>& job = tasks.job;
  for (Index item = blockIdx.x; item < tasks.per_member() * job.qr.batch; item += gridDim.x) {
    const Index member = item / tasks.per_member();
    const Index task = item % tasks.per_member() - 1;
    if (task < 0) {
      judge(tasks, member, block);
      continue;
    }
    if (job.qr.rows < job.qr.cols) continue;
    const Index column = task % job.c.cols;
    const Index part = task / job.c.cols - 1;
    const Vector<const T> c = column_of(job.c, column, member);
    if (part < 0) {
      solve(job.qr.member(member), c, column_of(job.x, column, member), block);
      continue;
    }
    const Index rows = ceil_div(job.qr.rows - job.qr.cols, tasks.norm_parts.rows);
    const Index first = job.qr.cols + part * rows;
    const double norm = norm_of(c, first, min(first + rows, job.qr.rows));
    if (thread_id() == 0) *tasks.norm_parts.address(part, column, member) = norm;
  }
}

/// For one warp.
__device__ double norm_of_parts(Vector<double> parts, Index count) {
  int field = 0;
  for (Index k = lane_id(); k < count; k += warp_size) field = max(field, exponent_field(parts[k]));
  const int shift = shift_to<double>(0, warp_reduce(field, Larger{}));
  double squares = 0;
  for (Index k = lane_id(); k < count; k += warp_size) {
    const double value = parts[k] * power_of_two<double>(shift);
    squares += value * value;
  }
  return sqrt(warp_reduce(squares)) * power_of_two<double>(-shift);
}

/// A warp takes one column of one member.
template <class T>
__global__ void __launch_bounds__(finishing_threads) finish(Tasks<T> tasks) {
  const Substitution<T>& job = tasks.job;
  for (Index item = grid_thread_id() / warp_size; item < job.c.cols * job.qr.batch;
       item += grid_threads() / warp_size) {
    const Index member = item / job.c.cols;
    const Index column = item % job.c.cols;
    if (static_cast<Index>(*tasks.verdict(member)) < job.qr.cols) continue;
    bool finite = true;
#pragma unroll 8
    for (Index i = lane_id(); i < job.qr.cols; i += warp_size) finite &= isfinite(*job.x.address(i, column, member));
    if (!job.residual_norm.empty()) {
      const double norm = norm_of_parts(column_of(tasks.norm_parts, column, member), tasks.norm_parts.rows);
      if (lane_id() == 0) *job.residual_norm.address(column, 0, member) = norm;
      finite &= isfinite(norm);
    }
    if (!finite) report_not_finite(job.status, member);
  }
}

}  // namespace

template <class T>
cudaError_t substitute(cudaStream_t stream, const Substitution<T>& job, double* scratch) {
  const Index columns = job.c.cols * job.qr.batch;
  Tasks<T> tasks{job, scratch + max_norm_parts, {}};
  Index parts = 1;
  if (!job.residual_norm.empty()) {
    parts = std::max<Index>(1, std::min(job.qr.rows / least_rows_per_part, max_norm_parts / columns));
    tasks.norm_parts =
        parts == 1
            ? job.residual_norm.transposed()
            : DeviceView<double>::col_major(scratch, parts, job.c.cols).batched(job.qr.batch, parts * job.c.cols);
  }
  const int threads = threads_for(4 * job.qr.cols + job.qr.rows / parts / 16, 1);
  const cudaError_t error =
      launch(run_tasks<T>, {stream, strided_grid(tasks.per_member() * job.qr.batch), threads}, tasks);
  if (error != cudaSuccess || columns == 0) return error;
  return launch(finish<T>, {stream, strided_grid(columns, finishing_threads / warp_size), finishing_threads}, tasks);
}

template cudaError_t substitute(cudaStream_t, const Substitution<float>&, double*);
template cudaError_t substitute(cudaStream_t, const Substitution<double>&, double*);

}  // namespace gamhal::cuda::qr
