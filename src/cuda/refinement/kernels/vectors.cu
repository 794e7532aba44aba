// A block owns one right-hand side, so that its sums need no second launch. A thread always has the same rows.
#include "cuda/refinement/kernels/vectors.hpp"

#include <limits>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"
#include "hal/probe.hpp"

namespace gamhal::cuda {
namespace {

constexpr int threads = 1024;

/// This block's share of the state.
struct Column {
  Index n;
  const double* __restrict__ scales;
  double* __restrict__ b;
  double* __restrict__ x;
  double* __restrict__ r;
  double* __restrict__ p;
  const double* __restrict__ product;
  float* __restrict__ z;
  ColumnScalars& scalars;
  ColumnReport& report;

  __device__ static Column of(const CgState& s) {
    const Index at = blockIdx.x * s.n;
    return {s.n,
            s.scales,
            s.b + at,
            s.x + at,
            s.r + at,
            s.p + at,
            s.product + at,
            s.z + at,
            s.scalars[blockIdx.x],
            s.reports[blockIdx.x]};
  }

  template <class Visit>
  __device__ __forceinline__ void for_rows(const Visit& visit) const {
#pragma unroll 4
    for (Index i = threadIdx.x; i < n; i += threads) visit(i);
  }

  template <class Term>
  __device__ __forceinline__ double sum(const Term& term) const {
    double total = 0;
    for_rows([&](Index i) { total += term(i); });
    return block_reduce(total);
  }

  template <class Term>
  __device__ __forceinline__ double largest(const Term& term, double floor = 0) const {
    for_rows([&](Index i) { floor = Largest{}(floor, term(i)); });
    return block_reduce(floor, Largest{});
  }

  /// The exponent of row i's scale.
  [[nodiscard]] __device__ int exponent(Index i) const { return (__double2hiint(scales[i]) >> 20) - 1023; }
  [[nodiscard]] __device__ double unscaled(const double* v, Index i) const {
    return v[i] * __hiloint2double((1023 - exponent(i)) << 20, 0);
  }

  /// ‖D⁻¹v‖₂, without overflow.
  [[nodiscard]] __device__ double unscaled_norm(const double* v) const {
    const double top = largest([&](Index i) { return fabs(unscaled(v, i)); });
    const double unit = fmax(top, std::numeric_limits<double>::min());
    const double factor = 1 / unit;
    return unit * sqrt(sum([&](Index i) {
             const double ratio = unscaled(v, i) * factor;
             return ratio * ratio;
           }));
  }

  /// The residual is brought near 1 before it is rounded. The length of z does not matter to the step.
  __device__ void round_residual(double r_largest) const {
    const double factor = r_largest > 0 ? 1 / r_largest : 0;
    for_rows([&](Index i) { z[i] = static_cast<float>(r[i] * factor); });
  }

  /// Sets r by `residual(i)`, which may also change x(i), and reports the backward error.
  template <class Residual>
  __device__ __forceinline__ void set_residual(double a_norm, const Residual& residual) const {
    double x_largest = 0;
    const double r_largest = largest([&](Index i) {
      r[i] = residual(i);
      x_largest = Largest{}(x_largest, fabs(x[i]));
      return fabs(r[i]);
    });
    const double size = a_norm * block_reduce(x_largest, Largest{}) + scalars.b_largest;
    round_residual(r_largest);
    if (thread_id() != 0) return;
    report.residual = scalars.r_largest = r_largest;
    const double error = r_largest == 0 ? 0 : r_largest / size;
    report.backward_error = isfinite(r_largest + size) ? error : std::numeric_limits<double>::quiet_NaN();
  }
};

/// A thread owns one entry. Each lies in another page of memory, so many blocks share the misses.
__global__ void write_scales(DeviceView<const double> a, double* scales, int* bad) {
  const Index i = grid_thread_id();
  if (i >= a.rows) return;
  const double entry = *a.address(i, i);
  if (!(entry > 0)) *bad = 1;
  scales[i] = entry > 0 && isfinite(entry) ? ldexp(1.0, -(ilogb(entry) >> 1)) : 1;
}

__global__ void __launch_bounds__(threads) matrix_norm(CgState state) {
  const Column c = Column::of(state);
  const double norm = c.largest([&](Index i) { return c.product[i]; });
  if (thread_id() == 0) *state.a_norm = norm;
}

__global__ void __launch_bounds__(threads) begin(CgState state, DeviceView<const double> b) {
  const Column c = Column::of(state);
  constexpr double none = -std::numeric_limits<double>::infinity();
  const bool probe = blockIdx.x == b.cols;
  const double top =
      probe ? 0 : c.largest([&](Index i) { return logb(*b.address(i, blockIdx.x)) + c.exponent(i); }, none);
  const int exponent = isfinite(top) ? -static_cast<int>(top) : 0;
  const double b_largest = c.largest([&](Index i) {
    const double value = probe ? hal::probe_entry(i) : ldexp(*b.address(i, blockIdx.x), c.exponent(i) + exponent);
    c.b[i] = c.r[i] = value;
    c.x[i] = c.p[i] = 0;
    return fabs(value);
  });
  c.round_residual(b_largest);
  if (thread_id() != 0) return;
  c.scalars = {.b_largest = b_largest, .r_largest = b_largest, .curvature = 0, .exponent = exponent};
  c.report.finite = isfinite(b_largest) ? 1 : 0;
}

// The rounded preconditioner is not exactly linear, so the direction is made conjugate to the last one explicitly.
__global__ void __launch_bounds__(threads) choose_direction(CgState state, unsigned active, bool restart) {
  if ((active >> blockIdx.x & 1U) == 0) return;
  const Column c = Column::of(state);
  if (restart) {
    c.for_rows([&](Index i) { c.p[i] = c.z[i]; });
    return;
  }
  const double weight = c.sum([&](Index i) { return c.z[i] * c.product[i]; }) / c.scalars.curvature;
  c.for_rows([&](Index i) { c.p[i] = fma(-weight, c.p[i], static_cast<double>(c.z[i])); });
}

__global__ void __launch_bounds__(threads) advance(CgState state, unsigned active) {
  if ((active >> blockIdx.x & 1U) == 0) return;
  const Column c = Column::of(state);
  double slope = 0;
  double square = 0;
  const double curvature = c.sum([&](Index i) {
    slope = fma(c.p[i], c.r[i], slope);
    square = fma(c.p[i], c.p[i], square);
    return c.p[i] * c.product[i];
  });
  const bool curved = curvature > 0;
  const double length = block_reduce(slope) / curvature;
  square = block_reduce(square);
  c.set_residual(*state.a_norm, [&](Index i) {
    if (!curved) return c.r[i];
    c.x[i] = fma(length, c.p[i], c.x[i]);
    return fma(-length, c.product[i], c.r[i]);
  });
  if (thread_id() != 0) return;
  c.scalars.curvature = curvature;
  c.report.curvature = curvature / (*state.a_norm * square);
}

__global__ void __launch_bounds__(threads) correct(CgState state, unsigned active) {
  if ((active >> blockIdx.x & 1U) == 0) return;
  const Column c = Column::of(state);
  const double scale = c.scalars.r_largest;
  c.for_rows([&](Index i) { c.x[i] = fma(scale, static_cast<double>(c.z[i]), c.x[i]); });
}

__global__ void __launch_bounds__(threads) true_residual(CgState state) {
  const Column c = Column::of(state);
  c.set_residual(*state.a_norm, [&](Index i) { return c.b[i] - c.product[i]; });
  const double r_norm = c.unscaled_norm(c.r);
  const double b_norm = c.unscaled_norm(c.b);
  if (thread_id() == 0) c.report.relative_residual = r_norm == 0 ? 0 : r_norm / b_norm;
}

__global__ void __launch_bounds__(threads) store(CgState state, DeviceView<double> x) {
  const Column c = Column::of(state);
  const double top = c.largest([&](Index i) {
    const double value = ldexp(c.x[i], c.exponent(i) - c.scalars.exponent);
    *x.address(i, blockIdx.x) = value;
    return fabs(value);
  });
  if (thread_id() == 0) c.report.finite = isfinite(top) ? 1 : 0;
}

__global__ void __launch_bounds__(threads) adopt(CgState state, DeviceView<const double> x) {
  const Column c = Column::of(state);
  c.for_rows([&](Index i) { c.x[i] = ldexp(*x.address(i, blockIdx.x), c.scalars.exponent - c.exponent(i)); });
}

Launch over_columns(cudaStream_t stream, const CgState& state) {
  return {stream, dim3(static_cast<unsigned>(state.columns)), threads};
}

}  // namespace

cudaError_t take_scales(cudaStream_t stream, DeviceView<const double> a, double* scales, int* bad) {
  constexpr int block_threads = 128;
  return launch(write_scales, {stream, strided_grid(a.rows, block_threads), block_threads}, a, scales, bad);
}

cudaError_t take_matrix_norm(cudaStream_t stream, const CgState& state) {
  return launch(matrix_norm, {stream, dim3(1), threads}, state);
}

cudaError_t begin_columns(cudaStream_t stream, const CgState& state, DeviceView<const double> b) {
  return launch(begin, over_columns(stream, state), state, b);
}

cudaError_t choose_directions(cudaStream_t stream, const CgState& state, unsigned active, bool restart) {
  return launch(choose_direction, over_columns(stream, state), state, active, restart);
}

cudaError_t advance_columns(cudaStream_t stream, const CgState& state, unsigned active) {
  return launch(advance, over_columns(stream, state), state, active);
}

cudaError_t correct_columns(cudaStream_t stream, const CgState& state, unsigned active) {
  return launch(correct, over_columns(stream, state), state, active);
}

cudaError_t take_true_residuals(cudaStream_t stream, const CgState& state) {
  return launch(true_residual, over_columns(stream, state), state);
}

cudaError_t store_solutions(cudaStream_t stream, const CgState& state, DeviceView<double> x) {
  return launch(store, over_columns(stream, state), state, x);
}

cudaError_t adopt_solutions(cudaStream_t stream, const CgState& state, DeviceView<const double> x) {
  return launch(adopt, over_columns(stream, state), state, x);
}

}  // namespace gamhal::cuda
