// Using the factors of short matrices. A few lanes hold a column of C in their registers, so a warp serves several
// members, and least squares takes one launch.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/conditioning.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int threads = 128;
constexpr int rows_per_lane = short_rows / warp_size;

/// One column of one member, scaled. Its lanes are adjacent, and take the rows in turn.
template <class T>
class ShortColumn {
 public:
  /// Lanes beyond the last column repeat it, and write nothing.
  __device__ ShortColumn(DeviceView<const T> qr, Index columns, Index item, int lanes)
      : active_(item < columns * qr.batch),
        member_(active_ ? item / columns : qr.batch - 1),
        column_(active_ ? item - member_ * columns : columns - 1),
        qr_(qr.member(member_)),
        lanes_(lanes),
        lane_(lane_id() & (lanes - 1)),
        rows_(static_cast<int>(qr.rows)) {}

  __device__ __forceinline__ void multiply(DeviceView<const T> tau, DeviceView<T> c, Product product,
                                           const Status& status) {
    if (leads() && column_ == 0) report_failed_factor(status.reporter, status.first_member + member_);
    int field = 0;
    for_rows([&](int r, int row) {
      x_[r] = product == Product::form_q             ? T(row == column_)
              : active_ && row < rows_ && c.cols > 0 ? *c.address(row, column_, member_)
                                                     : T{0};
      field = max(field, exponent_field(x_[r]));
    });
    shift_ = shift_to<T>(0, reduce(field, Larger{}));
    for (T& value : x_) value *= power_of_two<T>(shift_);

    const int count = static_cast<int>(tau.rows);
#pragma unroll 4
    for (int k = 0; k < count; ++k) {
      const int j = product == Product::q_transposed ? k : count - 1 - k;
      reflect(j, __ldg(tau.address(j, 0, member_)));
    }
    store(c, c.cols > 0 ? rows_ : 0, status, [&](int r) { return x_[r] * power_of_two<T>(-shift_); });
  }

  /// After the product with Qᵀ.
  __device__ __forceinline__ void solve(const Substitution<T>& job) {
    const int n = static_cast<int>(min(qr_.rows, qr_.cols));
    const double norm = residual_norm(n);
    const auto tolerance = static_cast<T>(job.rank_tolerance);
    Probe probe;
#pragma unroll
    for (int r = 0; r < rows_per_lane; ++r) {
#pragma unroll 2
      for (int j = r * lanes_; j < min(n, (r + 1) * lanes_); ++j) probe_column(j, r, tolerance, probe);
    }
    const T y_squares = squares_of(probe.y);
    const int suspect = first_large(probe.y, n, tolerance);

    int shifts[rows_per_lane] = {};
#pragma unroll
    for (int r = rows_per_lane - 1; r >= 0; --r) {
#pragma unroll 2
      for (int j = min(n, (r + 1) * lanes_) - 1; j >= r * lanes_; --j) eliminate(j, r, probe, shifts[r]);
    }
    const int dependent = well_conditioned(y_squares, squares_of(probe.y), tolerance) ? n : suspect;
    if (dependent < qr_.cols && leads()) report_dependent(job.status, member_, dependent);
    if (dependent < qr_.cols || job.c.cols == 0) return;
    store(job.x, n, job.status, [&](int r) { return ldexp(x_[r], shifts[r] - shift_); });
    if (leads() && !job.residual_norm.empty()) {
      *job.residual_norm.address(column_, 0, member_) = norm;
      if (!isfinite(norm)) report_not_finite(job.status, member_);
    }
  }

 private:
  /// For each of the lane's rows: the entry of conditioning.cuh's y, and later z; the norm of that column of R.
  struct Probe {
    T y[rows_per_lane] = {};
    T norms[rows_per_lane] = {};
  };

  [[nodiscard]] __device__ bool leads() const { return active_ && lane_ == 0; }

  template <class Visit>
  __device__ __forceinline__ void for_rows(const Visit& visit) const {
#pragma unroll
    for (int r = 0; r < rows_per_lane; ++r) visit(r, lane_ + r * lanes_);
  }

  template <class U, class Op = Sum>
  __device__ __forceinline__ U reduce(U value, Op op = {}) const {
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
      if (distance < lanes_) value = op(value, __shfl_xor_sync(all_lanes, value, distance));
    }
    return value;
  }

  template <class Value>
  __device__ __forceinline__ void store(DeviceView<T> out, int rows, const Status& status,
                                        const Value& value_of) const {
    bool finite = true;
    for_rows([&](int r, int row) {
      if (!active_ || row >= rows) return;
      const T value = value_of(r);
      *out.address(row, column_, member_) = value;
      finite = finite && isfinite(value);
    });
    if (!finite) report_not_finite(status, member_);
  }

  __device__ __forceinline__ void reflect(int j, T tau) {
    T v[rows_per_lane];
    T dot = 0;
    for_rows([&](int r, int row) {
      v[r] = row > j && row < rows_ ? __ldg(qr_.address(row, j)) : T(row == j);
      dot = fma(v[r], x_[r], dot);
    });
    const T weight = tau * reduce(dot);
    for_rows([&](int r, int) { x_[r] = fma(-weight, v[r], x_[r]); });
  }

  /// Loads column j of R, which ends in register `slot`, times the power of two that takes its diagonal entry near 1.
  __device__ __forceinline__ T load_scaled(int j, int slot, T (&entries)[rows_per_lane], int& shift) const {
    const T diagonal = __ldg(qr_.address(j, j));
    shift = shift_to<T>(0, exponent_field(diagonal));
    const T factor = power_of_two<T>(shift);
    for_rows([&](int r, int row) { entries[r] = r <= slot && row <= j ? __ldg(qr_.address(row, j)) * factor : T{0}; });
    return diagonal * factor;
  }

  __device__ __forceinline__ void probe_column(int j, int slot, T tolerance, Probe& probe) const {
    T entries[rows_per_lane];
    int shift = 0;
    const T diagonal = load_scaled(j, slot, entries, shift);
    T squares = 0;
    T dot = 0;
    for_rows([&](int r, int) {
      if (r > slot) return;
      squares = fma(entries[r], entries[r], squares);
      dot = fma(entries[r], probe.y[r], dot);
    });
    const T norm = sqrt(reduce(squares));
    const T entry = ProbedColumn<T>(j, norm, diagonal, tolerance).entry(reduce(dot));
    if (lane_ + slot * lanes_ != j) return;
    probe.y[slot] = entry;
    probe.norms[slot] = norm;
  }

  [[nodiscard]] __device__ __forceinline__ T squares_of(const T (&values)[rows_per_lane]) const {
    T squares = 0;
    for (const T value : values) squares = fma(value, value, squares);
    return reduce(squares);
  }

  [[nodiscard]] __device__ __forceinline__ int first_large(const T (&y)[rows_per_lane], int n, T tolerance) const {
    T largest = 0;
    for (const T value : y) largest = Largest{}(largest, fabs(value));
    const T large = dependent_from(reduce(largest, Largest{}), tolerance);
    int from_end = 0;
    for_rows([&](int r, int row) { from_end = max(from_end, fabs(y[r]) < large ? 0 : n - row); });
    return n - reduce(from_end, Larger{});
  }

  /// Finds unknown j of the solution and of the probe, which are in register `slot`. The former still lacks 2^`shift`.
  __device__ __forceinline__ void eliminate(int j, int slot, Probe& probe, int& shift) {
    T entries[rows_per_lane];
    int column_shift = 0;
    const T inverse = 1 / load_scaled(j, slot, entries, column_shift);
    const T unknown = __shfl_sync(all_lanes, x_[slot], j - slot * lanes_, lanes_) * inverse;
    const T probed = __shfl_sync(all_lanes, probe.y[slot], j - slot * lanes_, lanes_) * inverse;
    for_rows([&](int r, int row) {
      if (r > slot) return;
      x_[r] = row == j ? unknown : fma(-unknown, entries[r], x_[r]);
      probe.y[r] = row == j ? probed * probe.norms[r] : fma(-probed, entries[r], probe.y[r]);
      if (row == j) shift = column_shift;
    });
  }

  /// Of the rows from n on.
  [[nodiscard]] __device__ __forceinline__ double residual_norm(int n) const {
    int field = 0;
    for_rows([&](int r, int row) { field = max(field, row >= n ? exponent_field(x_[r]) : 0); });
    const int shift = shift_to<T>(0, reduce(field, Larger{}));
    double squares = 0;
    for_rows([&](int r, int row) {
      const double value = row >= n ? x_[r] * power_of_two<double>(shift) : 0;
      squares = fma(value, value, squares);
    });
    return ldexp(sqrt(reduce(squares)), -shift - shift_);
  }

  bool active_;
  Index member_;
  Index column_;
  DeviceView<const T> qr_;
  int lanes_;
  int lane_;
  int rows_;
  int shift_ = 0;
  T x_[rows_per_lane];
};

/// Without any column, the rank is still judged.
constexpr Index served_columns(Index columns) { return columns > 0 ? columns : 1; }

template <class T>
__global__ void __launch_bounds__(threads)
    multiply_columns(Substitution<T> job, DeviceView<const T> tau, DeviceView<T> c, Product product, int lane_bits,
                     bool then_solve) {
  const Index lanes = round_up((served_columns(c.cols) * job.qr.batch) << lane_bits, warp_size);
  for (Index lane = grid_thread_id(); lane < lanes; lane += grid_threads()) {
    ShortColumn<T> column(job.qr, served_columns(c.cols), lane >> lane_bits, 1 << lane_bits);
    column.multiply(tau, c, product, job.status);
    if (then_solve) column.solve(job);
  }
}

template <class T>
cudaError_t launch_columns(cudaStream_t stream, const Substitution<T>& job, DeviceView<const T> tau, DeviceView<T> c,
                           Product product, bool then_solve) {
  int lane_bits = 0;
  while (rows_per_lane << lane_bits < job.qr.rows) ++lane_bits;
  return launch(multiply_columns<T>,
                {stream, strided_grid((served_columns(c.cols) * job.qr.batch) << lane_bits, threads), threads}, job,
                tau, c, product, lane_bits, then_solve);
}

}  // namespace

template <class T>
cudaError_t multiply_short(cudaStream_t stream, DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                           Product product, const Status& status) {
  return launch_columns<T>(stream, {qr, c, {}, {}, 0, status}, tau, c, product, false);
}

template <class T>
cudaError_t solve_short(cudaStream_t stream, DeviceView<const T> tau, DeviceView<T> b, const Substitution<T>& job) {
  return launch_columns(stream, job, tau, b, Product::q_transposed, true);
}

template cudaError_t multiply_short(cudaStream_t, DeviceView<const float>, DeviceView<const float>, DeviceView<float>,
                                    Product, const Status&);
template cudaError_t multiply_short(cudaStream_t, DeviceView<const double>, DeviceView<const double>,
                                    DeviceView<double>, Product, const Status&);
template cudaError_t solve_short(cudaStream_t, DeviceView<const float>, DeviceView<float>, const Substitution<float>&);
template cudaError_t solve_short(cudaStream_t, DeviceView<const double>, DeviceView<double>,
                                 const Substitution<double>&);

}  // namespace gamhal::cuda::qr
