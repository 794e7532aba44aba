// A row of the grid owns one right-hand side, and a thread always has the same rows. The work goes in phases, each of
// which leaves the blocks' shares of its sums for the next. A phase is a launch, unless one block has all the rows.
#include "cuda/refinement/kernels/vectors.hpp"

#include <algorithm>
#include <limits>

#include "cuda/cholesky/kernels/fp64_source.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"
#include "hal/probe.hpp"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;
/// Up to here one block is quicker than the further launches.
constexpr Index most_rows_in_block = 1024;
constexpr int every_phase = -1;

/// Where the blocks leave their shares.
enum Slot : std::uint8_t { first_sum, second_sum, third_sum, r_top, x_top, unscaled_r_top, unscaled_b_top, slots };
static_assert(slots * most_vector_blocks == share_elements);

/// This block's part of the state.
struct Column {
  Index n;
  const double* scales;
  double* b;
  double* x;
  double* r;
  double* p;
  const double* product;
  float* z;
  double* shares;
  ColumnScalars& scalars;
  ColumnReport& report;
  int phase;

  static __device__ int number() { return static_cast<int>(blockIdx.y); }
  static __device__ bool is_in(unsigned active) { return (active >> blockIdx.y & 1U) != 0; }
  /// For one thread of each right-hand side.
  static __device__ bool leads() { return grid_thread_id() == 0; }

  __device__ static Column of(const CgState& s, int phase) {
    const Index at = number() * s.n;
    return {s.n,
            s.scales,
            s.b + at,
            s.x + at,
            s.r + at,
            s.p + at,
            s.product + at,
            s.z + at,
            s.shares + number() * share_elements,
            s.scalars[number()],
            s.reports[number()],
            phase};
  }

  /// Synchronizes the block.
  [[nodiscard]] __device__ bool runs(int wanted) const {
    __syncthreads();
    return phase == wanted || phase == every_phase;
  }

  template <class Visit>
  __device__ __forceinline__ void for_rows(const Visit& visit) const {
#pragma unroll 4
    for (Index i = grid_thread_id(); i < n; i += grid_threads()) visit(i);
  }

  /// Combines the threads' values into this block's share.
  template <class Op = Sum>
  __device__ __forceinline__ void leave(Slot slot, double value, Op op = {}) const {
    value = block_reduce(value, op);
    if (thread_id() == 0) shares[slot * most_vector_blocks + blockIdx.x] = value;
  }

  template <class Term>
  __device__ __forceinline__ void leave_largest(Slot slot, const Term& term, double floor = 0) const {
    for_rows([&](Index i) { floor = Largest{}(floor, term(i)); });
    leave(slot, floor, Largest{});
  }

  /// By a warp: combines the shares that an earlier phase has left.
  template <class Op = Sum>
  [[nodiscard]] __device__ __forceinline__ double total(Slot slot, Op op = {}, double neutral = 0) const {
    double value = neutral;
#pragma unroll
    for (unsigned first = 0; first < most_vector_blocks; first += warp_size) {
      const unsigned block = first + lane_id();
      value = op(value, block < gridDim.x ? shares[slot * most_vector_blocks + block] : neutral);
    }
    return warp_reduce(value, op);
  }
  [[nodiscard]] __device__ double largest(Slot slot, double floor = 0) const { return total(slot, Largest{}, floor); }

  /// The exponent of row i's scale.
  [[nodiscard]] __device__ int exponent(Index i) const { return (__double2hiint(scales[i]) >> 20) - 1023; }
  [[nodiscard]] __device__ double unscaled(const double* v, Index i) const {
    return v[i] * __hiloint2double((1023 - exponent(i)) << 20, 0);
  }

  /// ‖D⁻¹v‖₂ takes three phases, so that it does not overflow.
  __device__ void leave_unscaled_top(Slot top, const double* v) const {
    leave_largest(top, [&](Index i) { return fabs(unscaled(v, i)); });
  }
  [[nodiscard]] __device__ double unit(Slot top) const {
    return fmax(largest(top), std::numeric_limits<double>::min());
  }
  __device__ void leave_unscaled_squares(Slot sum, Slot top, const double* v) const {
    const double factor = 1 / unit(top);
    double squares = 0;
    for_rows([&](Index i) {
      const double ratio = unscaled(v, i) * factor;
      squares += ratio * ratio;
    });
    leave(sum, squares);
  }
  [[nodiscard]] __device__ double unscaled_norm(Slot sum, Slot top) const { return unit(top) * sqrt(total(sum)); }

  /// The residual is brought near 1 before it is rounded. The length of z does not matter to the step.
  __device__ void round_residual(double r_largest) const {
    const double factor = r_largest > 0 ? 1 / r_largest : 0;
    for_rows([&](Index i) { z[i] = static_cast<float>(r[i] * factor); });
  }

  /// Sets r by `residual(i)`, which may also change x(i).
  template <class Residual>
  __device__ __forceinline__ void set_residual(const Residual& residual) const {
    double x_largest = 0;
    leave_largest(r_top, [&](Index i) {
      const double value = r[i] = residual(i);
      x_largest = Largest{}(x_largest, fabs(x[i]));
      return fabs(value);
    });
    leave(x_top, x_largest, Largest{});
  }

  /// In the next phase: rounds it, and reports the backward error.
  __device__ __forceinline__ void finish_residual(double a_norm) const {
    const double r_largest = largest(r_top);
    const double size = a_norm * largest(x_top) + scalars.b_largest;
    round_residual(r_largest);
    if (!leads()) return;
    report.residual = scalars.r_largest = r_largest;
    const double error = r_largest == 0 ? 0 : r_largest / size;
    report.backward_error = isfinite(r_largest + size) ? error : std::numeric_limits<double>::quiet_NaN();
  }
};

/// A thread owns one entry. Each lies in another page of memory, so many blocks share the misses.
__global__ void write_scales(DeviceView<const double> a, double* scales, unsigned long long* row_sums, int* bad) {
  const Index i = grid_thread_id();
  if (i >= a.rows) return;
  const double entry = *a.address(i, i);
  if (!(entry > 0)) *bad = 1;
  scales[i] = entry > 0 && isfinite(entry) ? ldexp(1.0, -(ilogb(entry) >> 1)) : 1;
  // The diagonal entry will be added twice.
  row_sums[i] = 0 - __float2ull_rn(static_cast<float>(entry * scales[i] * scales[i]) / row_sum_unit);
}

/// One block has all the rows, since that saves a launch and there is little to read.
__global__ void __launch_bounds__(4 * threads) matrix_norm(CgState state, const unsigned long long* row_sums) {
  double norm = 0;
  Column::of(state, 0).for_rows([&](Index i) {
    norm = Largest{}(norm, row_sums == nullptr ? state.product[i] : static_cast<double>(row_sums[i]) * row_sum_unit);
  });
  norm = block_reduce(norm, Largest{});
  if (thread_id() == 0) *state.a_norm = norm;
}

__global__ void __launch_bounds__(threads) begin(CgState state, int phase, DeviceView<const double> b) {
  const Column c = Column::of(state, phase);
  constexpr double none = -std::numeric_limits<double>::infinity();
  const bool probe = c.number() == b.cols;
  const auto given = [&](Index i) { return *b.address(i, c.number()); };
  if (c.runs(0)) {
    c.leave_largest(unscaled_b_top, [&](Index i) { return probe ? 0 : logb(given(i)) + c.exponent(i); }, none);
  }
  if (c.runs(1)) {
    const double top = c.largest(unscaled_b_top, none);
    const int exponent = isfinite(top) ? -static_cast<int>(top) : 0;
    c.leave_largest(r_top, [&](Index i) {
      const double value = probe ? hal::probe_entry(i) : ldexp(given(i), c.exponent(i) + exponent);
      c.b[i] = c.r[i] = value;
      c.x[i] = c.p[i] = 0;
      return fabs(value);
    });
    if (c.leads()) c.scalars.exponent = exponent;
  }
  if (!c.runs(2)) return;
  const double b_largest = c.largest(r_top);
  c.round_residual(b_largest);
  if (!c.leads()) return;
  c.scalars.b_largest = c.scalars.r_largest = b_largest;
  c.report.finite = isfinite(b_largest) ? 1 : 0;
}

__global__ void __launch_bounds__(threads) restart_direction(CgState state, int phase, unsigned active) {
  const Column c = Column::of(state, phase);
  if (c.is_in(active)) c.for_rows([&](Index i) { c.p[i] = c.z[i]; });
}

// The rounded preconditioner is not exactly linear, so the direction is made conjugate to the last one explicitly.
__global__ void __launch_bounds__(threads) turn_direction(CgState state, int phase, unsigned active) {
  const Column c = Column::of(state, phase);
  if (!c.is_in(active)) return;
  if (c.runs(0)) {
    double overlap = 0;
    c.for_rows([&](Index i) { overlap += c.z[i] * c.product[i]; });
    c.leave(first_sum, overlap);
  }
  if (!c.runs(1)) return;
  const double weight = c.total(first_sum) / c.scalars.curvature;
  c.for_rows([&](Index i) { c.p[i] = fma(-weight, c.p[i], static_cast<double>(c.z[i])); });
}

__global__ void __launch_bounds__(threads) advance(CgState state, int phase, unsigned active) {
  const Column c = Column::of(state, phase);
  if (!c.is_in(active)) return;
  if (c.runs(0)) {
    double curvature = 0;
    double slope = 0;
    double square = 0;
    c.for_rows([&](Index i) {
      curvature = fma(c.p[i], c.product[i], curvature);
      slope = fma(c.p[i], c.r[i], slope);
      square = fma(c.p[i], c.p[i], square);
    });
    c.leave(first_sum, curvature);
    c.leave(second_sum, slope);
    c.leave(third_sum, square);
  }
  if (c.runs(1)) {
    const double curvature = c.total(first_sum);
    const double length = c.total(second_sum) / curvature;
    c.set_residual([&](Index i) {
      if (!(curvature > 0)) return c.r[i];
      const double residual = fma(-length, c.product[i], c.r[i]);
      c.x[i] = fma(length, c.p[i], c.x[i]);
      return residual;
    });
  }
  if (!c.runs(2)) return;
  const double curvature = c.total(first_sum);
  const double square = c.total(third_sum);
  c.finish_residual(*state.a_norm);
  if (!c.leads()) return;
  c.scalars.curvature = curvature;
  c.report.curvature = curvature / (*state.a_norm * square);
}

__global__ void __launch_bounds__(threads) correct(CgState state, int phase, unsigned active) {
  const Column c = Column::of(state, phase);
  if (!c.is_in(active)) return;
  const double scale = c.scalars.r_largest;
  c.for_rows([&](Index i) { c.x[i] = fma(scale, static_cast<double>(c.z[i]), c.x[i]); });
}

__global__ void __launch_bounds__(threads) true_residual(CgState state, int phase) {
  const Column c = Column::of(state, phase);
  if (c.runs(0)) {
    c.set_residual([&](Index i) { return c.b[i] - c.product[i]; });
    c.leave_unscaled_top(unscaled_r_top, c.r);
    c.leave_unscaled_top(unscaled_b_top, c.b);
  }
  if (c.runs(1)) {
    c.leave_unscaled_squares(first_sum, unscaled_r_top, c.r);
    c.leave_unscaled_squares(second_sum, unscaled_b_top, c.b);
  }
  if (!c.runs(2)) return;
  const double r_norm = c.unscaled_norm(first_sum, unscaled_r_top);
  const double b_norm = c.unscaled_norm(second_sum, unscaled_b_top);
  c.finish_residual(*state.a_norm);
  if (c.leads()) c.report.relative_residual = r_norm == 0 ? 0 : r_norm / b_norm;
}

__global__ void __launch_bounds__(threads) store(CgState state, int phase, DeviceView<double> x) {
  const Column c = Column::of(state, phase);
  if (c.runs(0)) {
    c.leave_largest(x_top, [&](Index i) {
      const double value = ldexp(c.x[i], c.exponent(i) - c.scalars.exponent);
      *x.address(i, c.number()) = value;
      return fabs(value);
    });
  }
  if (!c.runs(1)) return;
  const double top = c.largest(x_top);
  if (c.leads()) c.report.finite = isfinite(top) ? 1 : 0;
}

__global__ void __launch_bounds__(threads) adopt(CgState state, int phase, DeviceView<const double> x) {
  const Column c = Column::of(state, phase);
  c.for_rows([&](Index i) { c.x[i] = ldexp(*x.address(i, c.number()), c.scalars.exponent - c.exponent(i)); });
}

template <class Kernel, class... Arguments>
cudaError_t run_phases(Kernel kernel, int phases, cudaStream_t stream, const CgState& state,
                       const Arguments&... arguments) {
  const auto columns = static_cast<unsigned>(state.columns);
  if (state.n <= most_rows_in_block)
    return launch(kernel, {stream, dim3(1, columns), threads}, state, every_phase, arguments...);
  const auto blocks = static_cast<unsigned>(std::min<Index>(most_vector_blocks, ceil_div(state.n, threads)));
  cudaError_t status = cudaSuccess;
  for (int phase = 0; phase < phases && status == cudaSuccess; ++phase) {
    status = launch(kernel, {stream, dim3(blocks, columns), threads}, state, phase, arguments...);
  }
  return status;
}

}  // namespace

cudaError_t take_scales(cudaStream_t stream, DeviceView<const double> a, double* scales, unsigned long long* row_sums,
                        int* bad) {
  constexpr int block_threads = 128;
  return launch(write_scales, {stream, strided_grid(a.rows, block_threads), block_threads}, a, scales, row_sums, bad);
}

cudaError_t take_matrix_norm(cudaStream_t stream, const CgState& state, const unsigned long long* row_sums) {
  return launch(matrix_norm, {stream, dim3(1), 4 * threads}, state, row_sums);
}

cudaError_t begin_columns(cudaStream_t stream, const CgState& state, DeviceView<const double> b) {
  return run_phases(begin, 3, stream, state, b);
}

cudaError_t choose_directions(cudaStream_t stream, const CgState& state, unsigned active, bool restart) {
  return restart ? run_phases(restart_direction, 1, stream, state, active)
                 : run_phases(turn_direction, 2, stream, state, active);
}

cudaError_t advance_columns(cudaStream_t stream, const CgState& state, unsigned active) {
  return run_phases(advance, 3, stream, state, active);
}

cudaError_t correct_columns(cudaStream_t stream, const CgState& state, unsigned active) {
  return run_phases(correct, 1, stream, state, active);
}

cudaError_t take_true_residuals(cudaStream_t stream, const CgState& state) {
  return run_phases(true_residual, 3, stream, state);
}

cudaError_t store_solutions(cudaStream_t stream, const CgState& state, DeviceView<double> x) {
  return run_phases(store, 2, stream, state, x);
}

cudaError_t adopt_solutions(cudaStream_t stream, const CgState& state, DeviceView<const double> x) {
  return run_phases(adopt, 1, stream, state, x);
}

}  // namespace gamhal::cuda
