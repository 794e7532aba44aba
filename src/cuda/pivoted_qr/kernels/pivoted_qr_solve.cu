// Least squares from the pivoted factors.
//
// With W = R₁₁⁻¹ R₁₂, the null space is spanned by the columns of [−W; I], and the row space by the rows of [I W]. The
// minimum-norm solution is the basic one, projected with an orthogonal basis of whichever is the smaller. Lengths count
// in the caller's units, which may differ by more than T can hold, so the vectors stay scaled and the inner product has
// weights. The projection only decides the dropped columns' unknowns. The others are then solved for again, so that its
// rounding cannot spoil the fit.
#include <algorithm>
#include <limits>

#include "cuda/pivoted_qr/kernels/member.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda::pivoted_qr {
namespace {

int threads_for(Index items) {
  return static_cast<int>(items < max_threads ? round_up(items > 0 ? items : 1, warp_size) : max_threads);
}

/// One member's basis. A thread always has the same entries of a vector.
template <class T>
struct Subspace {
  Member<const T> r;
  int rank;
  bool is_null;  ///< Or else the row space.
  int size;
  DeviceView<T> vectors;
  double* squares;
  int* levels;

  __device__ Subspace(const Factors<T>& factors, Index member)
      : r(factors.work, factors.records, member),
        rank(*r.ranks),
        is_null(r.cols - rank <= rank),
        size(factors.basis.vectors.cols == 0 ? 0 : min(rank, r.cols - rank)),
        vectors(factors.basis.vectors.member(member)),
        squares(factors.basis.squares + member * vectors.cols),
        levels(factors.basis.levels + member * vectors.cols) {}

  [[nodiscard]] __device__ Vector<T> vector(int k) const { return {vectors.address(0, k)}; }
  /// The power of two that takes entry i to the caller's units.
  [[nodiscard]] __device__ int unit(int i) const { return is_null ? r.shifts[i] : -r.shifts[i]; }
  /// A weight that is out of range either does not count, or belongs to an entry that is zero.
  [[nodiscard]] __device__ double weight(int i, int level) const {
    constexpr int lightest = -450;
    constexpr int heaviest = 500;
    return unit(i) - level < lightest ? 0 : power_of_two(2 * min(heaviest, unit(i) - level));
  }

  /// How many times vector k is in x. With `dual`, x is a solution and the vector belongs to the row space.
  [[nodiscard]] __device__ double share_of(int k, Vector<T> x, bool dual) const {
    const Vector<T> q = vector(k);
    const int level = levels[k];
    double dot = 0;
    for (int i = thread_id(); i < r.cols; i += block_threads()) {
      dot = fma(dual ? q[i] : q[i] * weight(i, level), double{x[i]}, dot);
    }
    return squares[k] > 0 ? reduce(dot) / squares[k] : 0;
  }

  /// Takes that part from x.
  __device__ void subtract(int k, Vector<T> x, bool dual) const {
    const Vector<T> q = vector(k);
    const int level = levels[k];
    const double multiple = share_of(k, x, dual);
    for (int i = thread_id(); i < r.cols; i += block_threads()) {
      const double value = fma(-multiple, dual ? q[i] * weight(i, level) : q[i], double{x[i]});
      // A large weight would magnify what cancellation leaves.
      const bool cancelled = fabs(value) <= 4 * std::numeric_limits<T>::epsilon() * fabs(x[i]);
      x[i] = cancelled ? T{0} : static_cast<T>(value);
    }
  }

  __device__ void measure(int k) const {
    const Vector<T> q = vector(k);
    int level = std::numeric_limits<short>::min();
    for (int i = thread_id(); i < r.cols; i += block_threads()) {
      if (q[i] != 0) level = max(level, exponent_of(q[i]) + unit(i));
    }
    level = reduce(level, Larger{});
    double sum = 0;
    for (int i = thread_id(); i < r.cols; i += block_threads()) sum = fma(q[i] * weight(i, level), double{q[i]}, sum);
    sum = reduce(sum);
    if (thread_id() != 0) return;
    levels[k] = level;
    squares[k] = sum;
  }

  /// Column k of [−W; I].
  __device__ void start_null_vector(int k, double negligible) const {
    const Vector<T> q = vector(k);
    const int dropped = r.order[rank + k];
    for (int j = thread_id(); j < r.cols; j += block_threads()) {
      q[r.order[j]] = j < rank ? -r.column(dropped)[j] : static_cast<T>(j == rank + k);
    }
    back_substitute(r, rank, q, negligible * sqrt(r.norms[dropped]));
  }

  /// Row k of [I W].
  __device__ void start_row_vector(int k, double negligible, Share share) const {
    const Vector<T> q = vector(k);
    const auto write_unit_vector = [&] {
      for (int j = thread_id(); j < rank; j += block_threads()) q[r.order[j]] = static_cast<T>(j == k);
    };
    write_unit_vector();
    forward_substitute(r, rank, q);
    double sum = 0;
    for (int j = thread_id(); j < rank; j += block_threads())
      sum = fma(double{q[r.order[j]]}, double{q[r.order[j]]}, sum);
    const double noise = negligible * sqrt(reduce(sum));
    share.for_each(rank, r.cols, [&](int j, bool valid) {
      const int dropped = r.order[j];
      double dot = 0;
      for (int i = k + share.lane(); i < rank; i += share.lanes) {
        dot = fma(double{r.column(dropped)[i]}, double{q[r.order[i]]}, dot);
      }
      dot = reduce_lanes(dot, share.lanes);
      if (valid && share.lane() == 0)
        q[dropped] = fabs(dot) <= noise * sqrt(r.norms[dropped]) ? 0 : static_cast<T>(dot);
    });
    __syncthreads();
    write_unit_vector();
    __syncthreads();
  }
};

/// Modified Gram-Schmidt, twice. A task is one vector in one pass, and uses each earlier vector as soon as that is
/// done. Some blocks share a member, and take its tasks in order.
template <class T>
__global__ void __launch_bounds__(max_threads)
    orthogonalize(const __grid_constant__ Factors<T> factors, double negligible) {
  for (Index member = blockIdx.x; member < factors.work.batch; member += gridDim.x) {
    const Subspace<T> space(factors, member);
    int* const tickets = factors.basis.counters + 2 * member;
    int* const published = tickets + 1;
    const bool alone = gridDim.y == 1;
    int done = 0;
    const auto await = [&](int tasks) {
      if (done < tasks) done = tile::wait_for(published, tasks, published, tasks);
    };
    while (true) {
      const int task = alone ? done : tile::take_ticket(tickets);
      if (task >= 2 * space.size) break;
      const int pass_start = task < space.size ? 0 : space.size;
      const int k = task - pass_start;
      await(pass_start);
      if (pass_start == 0 && space.is_null) space.start_null_vector(k, negligible);
      if (pass_start == 0 && !space.is_null) space.start_row_vector(k, negligible, {factors.lanes});
      for (int earlier = 0; earlier < k; ++earlier) {
        await(pass_start + earlier + 1);
        space.subtract(earlier, space.vector(k), false);
      }
      if (pass_start == 0 || k > 0) space.measure(k);
      done = task + 1;
      alone ? __syncthreads() : tile::publish(published, done);
    }
  }
}

template <class T>
__device__ int largest_exponent(Vector<T> x, Index first, Index end) {
  int exponent = exponent_of_zero;
#pragma unroll 4
  for (Index i = first + thread_id(); i < end; i += blockDim.x) exponent = max(exponent, exponent_of(x[i]));
  return reduce(exponent, Larger{});
}

template <class T>
__device__ double norm_of(Vector<T> x, Index first, Index end) {
  const int shift = shift_for(largest_exponent(x, first, end));
  double squares = 0;
#pragma unroll 4
  for (Index i = first + thread_id(); i < end; i += blockDim.x) {
    const double value = x[i] * power_of_two(shift);
    squares = fma(value, value, squares);
  }
  return sqrt(reduce(squares)) * power_of_two(-shift);
}

/// c = Qᵀ c. A thread always has the same rows.
template <class T>
__device__ void apply_reflectors(const Member<const T>& r, int rank, Vector<T> c) {
  int first = thread_id();
  for (int step = 0; step < rank; ++step) {
    const Reflector<const T> h(r.column(r.order[step]), step, r.diagonal[step]);
    if (first < step) first += block_threads();
    double dot = 0;
    for (int i = first; i < r.rows; i += block_threads()) dot = fma(h[i], double{c[i]}, dot);
    const double multiple = -h.weight * reduce(dot);
    for (int i = first; i < r.rows; i += block_threads()) c[i] = static_cast<T>(fma(multiple, h[i], double{c[i]}));
  }
}

/// The same with a row for each thread, which stays in a register. Thread j works out the scalars of reflector j, and
/// each column is loaded a step early, so that a step waits for little but its sum.
template <class T>
__device__ void apply_reflectors_to_row(const Member<const T>& r, int rank, Vector<T> c) {
  auto* const weights = ptx::dynamic_shared<double>();
  const int i = thread_id();
  double head = 0;
  if (i < rank) {
    const Reflector<const T> h(r.column(r.order[i]), i, r.diagonal[i]);
    head = h.head;
    weights[i] = h.weight;
  }
  const auto entry = [&](int step) -> double {
    return step < rank && i > step && i < r.rows ? r.column(r.order[step])[i] : 0;
  };
  double value = i < r.rows ? c[i] : 0;
  double next = entry(0);
  for (int step = 0; step < rank; ++step) {
    const double u = i == step ? head : next;
    next = entry(step + 1);
    const double dot = reduce(u * value);
    value = fma(-weights[step] * dot, u, value);
  }
  if (i < r.rows) c[i] = static_cast<T>(value);
}

/// From the basic solution in x: sets the dropped columns' unknowns, and takes their part out of c.
template <class T>
__device__ void solve_for_dropped(const Subspace<T>& space, Vector<T> x, Vector<T> c) {
  const Member<const T>& r = space.r;
  for (int pass = 0; pass < 2; ++pass) {
    for (int k = 0; k < space.size; ++k) space.subtract(k, x, !space.is_null);
  }
  __syncthreads();
  // What is left outside the row space is the basic solution less the wanted one.
  for (int j = space.rank + thread_id(); j < r.cols && !space.is_null; j += block_threads()) x[r.order[j]] *= -1;
  __syncthreads();
  const Share share{r.cols - space.rank < warp_size ? 1 : warp_size};
  share.for_each(0, r.rows, [&](int i, bool valid) {
    LongSum part;
#pragma unroll 4
    for (int j = space.rank + share.lane(); j < r.cols; j += share.lanes) {
      part.add_product(r.column(r.order[j])[i], x[r.order[j]]);
    }
    const double sum = reduce_lanes(part.total, share.lanes);
    if (valid && share.lane() == 0) c[i] = static_cast<T>(c[i] - sum);
  });
  __syncthreads();
}

/// Solving for the kept unknowns leaves errors in proportion to the basic solution, which with many dropped columns is
/// far longer than x. So they are taken from x's projection on the row space instead, unless that would move the fit by
/// more than rounding. The first rows of c are workspace.
template <class T>
__device__ void polish_kept(const Subspace<T>& space, Vector<T> x, Vector<T> c) {
  const Member<const T>& r = space.r;
  __syncthreads();
  for (int k = 0; k < space.size; ++k) {
    const double multiple = space.share_of(k, x, true);
    if (thread_id() == 0) c[k] = static_cast<T>(multiple);
  }
  __syncthreads();
  const auto projected = [&](int i) {
    double sum = 0;
    for (int k = 0; k < space.size; ++k)
      sum = fma(double{c[k]}, space.vector(k)[i] * space.weight(i, space.levels[k]), sum);
    return sum;
  };
  double size = 0;
  double moved = 0;
  for (int j = thread_id(); j < r.cols; j += block_threads()) {
    const int i = r.order[j];
    const double change = j < space.rank ? projected(i) - x[i] : 0;
    size += fabs(double{x[i]}) * sqrt(r.norms[i]);
    moved += change * change * r.norms[i];
  }
  const bool harmless = sqrt(reduce(moved)) <= 8 * std::numeric_limits<T>::epsilon() * reduce(size);
  for (int j = thread_id(); j < space.rank && harmless; j += block_threads()) {
    x[r.order[j]] = static_cast<T>(projected(r.order[j]));
  }
  __syncthreads();
}

/// A block owns one right-hand side of one member at a time.
template <class T>
__global__ void __launch_bounds__(max_threads) solve_columns(const __grid_constant__ SolveJob<T> job) {
  for (Index item = blockIdx.x; item < job.b.cols * job.b.batch; item += gridDim.x) {
    const Index member = item / job.b.cols;
    const Index column = item % job.b.cols;
    if (column == 0 && thread_id() == 0) report_failed_factor(job.reporter, member);
    const Subspace<T> space(job.factors, member);
    const Member<const T>& r = space.r;
    const Vector<T> c{job.b.address(0, column, member), job.b.row_stride};
    const Vector<T> x{r.cols > 0 ? job.x.address(0, column, member) : nullptr, job.x.row_stride};

    const int exponent = largest_exponent(c, 0, r.rows);
    const int shift = shift_for(exponent);
    for (int i = thread_id(); i < r.rows; i += block_threads()) c[i] = static_cast<T>(c[i] * power_of_two(shift));
    r.rows <= block_threads() ? apply_reflectors_to_row(r, space.rank, c) : apply_reflectors(r, space.rank, c);
    for (int j = space.rank + thread_id(); j < r.cols; j += block_threads()) x[r.order[j]] = 0;
    for (bool projects = space.size > 0;; projects = false) {
      for (int j = thread_id(); j < space.rank; j += block_threads()) x[r.order[j]] = c[j];
      back_substitute(r, space.rank, x);
      if (!projects) break;
      solve_for_dropped(space, x, c);
    }
    if (space.size > 0 && !space.is_null) polish_kept(space, x, c);

    bool finite = exponent != exponent_of_infinity;
    for (int j = thread_id(); j < r.cols; j += block_threads()) {
      x[j] = static_cast<T>(ldexp(double{x[j]}, r.shifts[j] - shift));
      finite = finite && isfinite(x[j]);
    }
    if (!job.residual_norm.empty()) {
      const double norm = hypot(norm_of(c, space.rank, r.rows) * power_of_two(-shift), norm_of(c, r.rows, job.b.rows));
      if (thread_id() == 0) *job.residual_norm.address(column, 0, member) = norm;
      finite = finite && isfinite(norm);
    }
    if (!finite) report(job.reporter, member, status_word::result_failure(Errc::not_finite));
  }
}

}  // namespace

template <class T>
cudaError_t find_basis(cudaStream_t stream, const Factors<T>& factors, double negligible, Index blocks) {
  const dim3 grid(strided_grid(factors.work.batch).x, static_cast<unsigned>(blocks));
  return launch(orthogonalize<T>, {stream, grid, threads_for(factors.work.cols)}, factors, negligible);
}

template <class T>
cudaError_t solve(cudaStream_t stream, const SolveJob<T>& job) {
  const Index residual_threads = job.residual_norm.empty() ? 0 : job.b.rows / 16;
  const int threads = threads_for(std::max({job.factors.work.rows, job.factors.work.cols, residual_threads}));
  return launch(
      solve_columns<T>,
      {stream, strided_grid(job.b.cols * job.b.batch), threads, static_cast<std::size_t>(threads) * sizeof(double)},
      job);
}

template cudaError_t find_basis(cudaStream_t, const Factors<float>&, double, Index);
template cudaError_t find_basis(cudaStream_t, const Factors<double>&, double, Index);
template cudaError_t solve(cudaStream_t, const SolveJob<float>&);
template cudaError_t solve(cudaStream_t, const SolveJob<double>&);

}  // namespace gamhal::cuda::pivoted_qr
