// Using the factors one column at a time: products with Q, and the triangular solve of least squares.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int max_threads = 1024;
constexpr Index max_cached_bytes = Index{40} << 10;

/// A block in which each thread has about `share` of the rows.
int threads_for(Index rows, Index share) {
  int threads = warp_size;
  while (threads < max_threads && threads * share < rows) threads *= 2;
  return threads;
}

template <class T, class Op = Sum>
__device__ T reduce(T value, Op op = {}) {
  return blockDim.x == warp_size ? warp_reduce(value, op) : block_reduce(value, op);
}

template <class T>
struct Vector {
  T* data;
  Index stride;

  __device__ T& operator[](Index i) const { return data[i * stride]; }
};

template <class T>
__device__ Vector<T> column_of(DeviceView<T> v, Index j, Index member) {
  return {v.address(0, j, member), v.row_stride};
}

/// The power of two that brings the largest of x[first..end) near 1.
template <class T>
__device__ int shift_for(Vector<const T> x, Index first, Index end) {
  int field = 0;
  for (Index i = first + thread_id(); i < end; i += blockDim.x) field = max(field, exponent_field(x[i]));
  return shift_to<T>(0, reduce(field, Larger{}));
}

/// Applies reflector j. A thread always has the same rows of x.
template <class T>
__device__ void reflect(Vector<const T> v, T tau, Index j, Index rows, Vector<T> x) {
  const Index step = blockDim.x;
  const Index first = j + ((thread_id() - j) & (step - 1));
  double dot = 0;
#pragma unroll 4
  for (Index i = first; i < rows; i += step) dot += (i == j ? 1.0 : v[i]) * x[i];
  const auto weight = static_cast<T>(tau * reduce(dot));
#pragma unroll 4
  for (Index i = first; i < rows; i += step) x[i] -= weight * (i == j ? T{1} : v[i]);
}

template <class T>
__global__ void __launch_bounds__(max_threads) multiply(DeviceView<const T> qr, DeviceView<const T> tau,
                                                        DeviceView<T> c, Product product, bool cached, Status status) {
  for (Index item = blockIdx.x; item < c.cols * c.batch; item += gridDim.x) {
    const Index member = item / c.cols;
    const Index column = item % c.cols;
    if (column == 0 && thread_id() == 0) report_failed_factor(status.reporter, status.first_member + member);
    const Vector<T> out = column_of(c, column, member);
    const Vector<T> x = cached ? Vector<T>{ptx::dynamic_shared<T>(), 1} : out;

    const bool forming = product == Product::form_q;
    const int shift = forming ? 0 : shift_for<T>({out.data, out.stride}, 0, c.rows);
    for (Index i = thread_id(); i < c.rows; i += blockDim.x) {
      x[i] = forming ? T(i == column) : out[i] * power_of_two<T>(shift);
    }
    const Index count = forming ? min(tau.rows, column + 1) : tau.rows;
    for (Index k = 0; k < count; ++k) {
      const Index j = product == Product::q_transposed ? k : count - 1 - k;
      reflect(column_of(qr, j, member), *tau.address(j, 0, member), j, c.rows, x);
    }
    bool finite = true;
    for (Index i = thread_id(); i < c.rows; i += blockDim.x) {
      out[i] = x[i] * power_of_two<T>(-shift);
      finite = finite && isfinite(out[i]);
    }
    if (!finite) report_not_finite(status, member);
  }
}

/// The first dependent column, or the number of columns.
template <class T>
__device__ Index first_dependent(DeviceView<const T> r, double tolerance) {
  Index first = min(r.rows, r.cols);
  for (Index j = warp_id(); j < first; j += blockDim.x / warp_size) {
    const Vector<const T> column = column_of(r, j, 0);
    const auto factor = power_of_two<double>(shift_to<T>(0, exponent_field(column[j])));
    double squares = 0;
#pragma unroll 4
    for (Index i = lane_id(); i <= j; i += warp_size) squares += (column[i] * factor) * (column[i] * factor);
    if (!(fabs(column[j] * factor) > tolerance * sqrt(warp_reduce(squares)))) first = j;
  }
  return -reduce(-first, Larger{});
}

/// Solves R x = c, 32 unknowns at a time, with c and each column of R scaled to about 1. Gives whether x is finite.
template <class T>
__device__ bool solve(DeviceView<const T> r, Vector<const T> c, Vector<T> x) {
  __shared__ double unknowns[warp_size];
  __shared__ double factors[warp_size];
  const Index n = r.cols;
  const int c_shift = shift_for(c, 0, n);
  for (Index i = thread_id(); i < n; i += blockDim.x) x[i] = c[i] * power_of_two<T>(c_shift);

  bool finite = true;
  for (Index first = round_up(n, warp_size) - warp_size; first >= 0; first -= warp_size) {
    const int width = static_cast<int>(min(n - first, Index{warp_size}));
    __syncthreads();
    if (warp_id() == 0) {
      const bool active = lane_id() < width;
      const Index i = first + (active ? lane_id() : 0);
      const int shift = shift_to<T>(0, exponent_field(*r.address(i, i)));
      const auto factor = power_of_two<double>(shift);
      const double inverse = 1 / (*r.address(i, i) * factor);
      double y = active ? x[i] : 0;
#pragma unroll 8
      for (int j = width - 1; j >= 0; --j) {
        const double entry = *r.address(i, first + j) * __shfl_sync(all_lanes, factor, j);
        const double unknown = __shfl_sync(all_lanes, y * inverse, j);
        if (lane_id() < j) y -= unknown * entry;
      }
      unknowns[lane_id()] = y * inverse;
      factors[lane_id()] = factor;
      if (active) {
        x[i] = static_cast<T>(ldexp(y * inverse, shift - c_shift));
        finite = finite && isfinite(x[i]);
      }
    }
    __syncthreads();
    for (Index i = thread_id(); i < first; i += blockDim.x) {
      double y = x[i];
#pragma unroll 8
      for (int j = 0; j < width; ++j) y -= unknowns[j] * (*r.address(i, first + j) * factors[j]);
      x[i] = static_cast<T>(y);
    }
  }
  return finite;
}

template <class T>
__device__ double norm_of(Vector<const T> x, Index first, Index end) {
  const int shift = shift_for(x, first, end);
  double squares = 0;
#pragma unroll 8
  for (Index i = first + thread_id(); i < end; i += blockDim.x) {
    const double value = x[i] * power_of_two<double>(shift);
    squares += value * value;
  }
  return sqrt(reduce(squares)) * power_of_two<double>(-shift);
}

template <class T>
__global__ void __launch_bounds__(max_threads) substitute_columns(Substitution<T> job) {
  const Index columns = max(job.c.cols, Index{1});
  for (Index item = blockIdx.x; item < columns * job.qr.batch; item += gridDim.x) {
    const Index member = item / columns;
    const Index column = item % columns;
    const DeviceView<const T> r = job.qr.member(member);
    const Index dependent = first_dependent(r, job.rank_tolerance);
    if (column == 0 && thread_id() == 0) {
      const Index reported = job.status.first_member + member;
      report_failed_factor(job.status.reporter, reported);
      if (dependent < r.cols) {
        report(job.status.reporter, reported, status_word::result_failure(Errc::rank_deficient, dependent));
      }
    }
    if (dependent < r.cols || job.c.cols == 0) continue;

    const Vector<const T> c = column_of(job.c, column, member);
    bool finite = solve(r, c, column_of(job.x, column, member));
    if (!job.residual_norm.empty()) {
      const double norm = norm_of(c, r.cols, r.rows);
      if (thread_id() == 0) {
        *job.residual_norm.address(column, 0, member) = norm;
        finite = finite && isfinite(norm);
      }
    }
    if (!finite) report_not_finite(job.status, member);
  }
}

}  // namespace

template <class T>
cudaError_t multiply_unblocked(cudaStream_t stream, DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                               Product product, const Status& status) {
  const Index bytes = c.rows * Index{sizeof(T)};
  const bool cached = bytes <= max_cached_bytes;
  const Launch shape{stream, strided_grid(c.cols * c.batch), threads_for(c.rows, 4),
                     static_cast<std::size_t>(cached ? bytes : 0)};
  return launch(multiply<T>, shape, qr, tau, c, product, cached, status);
}

template <class T>
cudaError_t substitute(cudaStream_t stream, const Substitution<T>& job) {
  const Index blocks = (job.c.cols > 0 ? job.c.cols : 1) * job.qr.batch;
  const int threads = threads_for(job.qr.cols + job.qr.rows / 16, 1);
  return launch(substitute_columns<T>, {stream, strided_grid(blocks), threads}, job);
}

template cudaError_t multiply_unblocked(cudaStream_t, DeviceView<const float>, DeviceView<const float>,
                                        DeviceView<float>, Product, const Status&);
template cudaError_t multiply_unblocked(cudaStream_t, DeviceView<const double>, DeviceView<const double>,
                                        DeviceView<double>, Product, const Status&);
template cudaError_t substitute(cudaStream_t, const Substitution<float>&);
template cudaError_t substitute(cudaStream_t, const Substitution<double>&);

}  // namespace gamhal::cuda::qr
