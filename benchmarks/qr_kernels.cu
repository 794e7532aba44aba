#include <type_traits>

#include "for_each.cuh"
#include "qr_kernels.hpp"
#include "sums.cuh"

namespace gamhal::bench {
namespace {

constexpr int max_threads = 1024;

/// An unevaluated sum of two doubles.
struct alignas(16) Twofold {
  double high = 0;
  double low = 0;
};

__device__ Twofold plus(Twofold a, Twofold b) {
  const double sum = __dadd_rn(a.high, b.high);
  const double part = sum - a.high;
  return {sum, (a.high - (sum - part)) + (b.high - part) + a.low + b.low};
}
__device__ Twofold times(Twofold a, double b) {
  const double product = __dmul_rn(a.high, b);
  return {product, fma(a.low, b, fma(a.high, b, -product))};
}
__device__ double rounded(Twofold a) { return a.high + a.low; }
__device__ Twofold block_sum(Twofold a) {
  __shared__ double parts[2][cuda::warp_size];
  const auto warp_sum = [](Twofold x) {
    for (int distance = cuda::warp_size / 2; distance > 0; distance /= 2) {
      x = plus(x,
               {__shfl_xor_sync(cuda::all_lanes, x.high, distance), __shfl_xor_sync(cuda::all_lanes, x.low, distance)});
    }
    return x;
  };
  a = warp_sum(a);
  if (blockDim.x == cuda::warp_size) return a;
  __syncthreads();
  if (cuda::lane_id() == 0) {
    parts[0][cuda::warp_id()] = a.high;
    parts[1][cuda::warp_id()] = a.low;
  }
  __syncthreads();
  const bool present = cuda::lane_id() < static_cast<int>(blockDim.x) / cuda::warp_size;
  return warp_sum(present ? Twofold{parts[0][cuda::lane_id()], parts[1][cuda::lane_id()]} : Twofold{});
}

__device__ double plus(double a, double b) { return a + b; }
__device__ double times(double a, double b) { return a * b; }
__device__ double rounded(double a) { return a; }
__device__ double block_sum(double a) {
  return blockDim.x == cuda::warp_size ? cuda::warp_reduce(a) : cuda::block_reduce(a);
}

/// A block's column. A thread always has the same rows.
template <class T>
class WideColumn {
 public:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, Twofold>;

  __device__ WideColumn(ColumnScratch scratch, Index rows)
      : x_(reinterpret_cast<Wide*>(scratch.data) + blockIdx.x * rows), rows_(rows) {}

  template <class Entry>
  __device__ void assign(const Entry& entry) {
    for (Index i = first_from(0); i < rows_; i += blockDim.x) x_[i] = Wide{entry(i)};
  }
  /// Over the rows from `first` on.
  template <class Entry>
  __device__ Wide dot(const Entry& entry, Index first = 0) const {
    Wide sum{};
#pragma unroll 4
    for (Index i = first_from(first); i < rows_; i += blockDim.x) sum = plus(sum, times(x_[i], entry(i)));
    return block_sum(sum);
  }
  template <class Entry>
  __device__ void subtract(Wide weight, const Entry& entry, Index first = 0) {
#pragma unroll 4
    for (Index i = first_from(first); i < rows_; i += blockDim.x) x_[i] = plus(x_[i], times(weight, -entry(i)));
  }
  template <class Entry>
  __device__ double norm_of(const Entry& entry) const {
    double squares = 0;
    for (Index i = first_from(0); i < rows_; i += blockDim.x) squares += entry(i) * entry(i);
    return sqrt(block_sum(squares));
  }
  template <class Entry>
  __device__ double distance_to(const Entry& entry) const {
    return norm_of([&](Index i) { return rounded(plus(x_[i], Wide{-entry(i)})); });
  }

  __device__ void reflect(const QrOutput<T>& factors, Index j, Index member) {
    const T* stored = factors.qr.address(0, j, member);
    const auto v = [&](Index i) -> double { return i == j ? 1 : stored[i]; };
    subtract(times(dot(v, j), *factors.tau.address(j, 0, member)), v, j);
  }

 private:
  [[nodiscard]] __device__ Index first_from(Index row) const {
    return row + ((cuda::thread_id() - row) & (blockDim.x - 1));
  }

  Wide* x_;
  Index rows_;
};

template <class T>
__device__ auto column_of(DeviceView<const T> a, Index j, Index member) {
  return [column = a.address(0, j, member)](Index i) -> double { return column[i]; };
}

/// For a value that all the threads have.
__device__ void keep_blocks_error(double* largest, double value) {
  if (cuda::thread_id() == 0) keep_largest(largest, value);
}

template <class T>
__global__ void __launch_bounds__(max_threads)
    column_errors(DeviceView<const T> a, QrOutput<T> factors, ColumnScratch scratch, double* largest) {
  WideColumn<T> x(scratch, a.rows);
  for (Index item = blockIdx.x; item < a.cols * a.batch; item += gridDim.x) {
    const Index member = item / a.cols;
    const Index j = item % a.cols;
    x.assign([&](Index i) -> double { return i <= j ? *factors.qr.address(i, j, member) : 0; });
    for (Index k = min(j, factors.tau.rows - 1); k >= 0; --k) x.reflect(factors, k, member);
    keep_blocks_error(largest, x.distance_to(column_of(a, j, member)) / x.norm_of(column_of(a, j, member)));
  }
}

template <class T>
__global__ void __launch_bounds__(max_threads)
    orthogonality_errors(QrOutput<T> factors, Index samples, ColumnScratch scratch, double* largest) {
  WideColumn<T> x(scratch, factors.qr.rows);
  for (Index item = blockIdx.x; item < samples * factors.qr.batch; item += gridDim.x) {
    const Index member = item / samples;
    const Index j = item % samples * (factors.tau.rows - 1) / (samples - 1);
    const auto unit = [&](Index i) -> double { return i == j ? 1 : 0; };
    x.assign(unit);
    for (Index k = j; k >= 0; --k) x.reflect(factors, k, member);
    for (Index k = 0; k < factors.tau.rows; ++k) x.reflect(factors, k, member);
    keep_blocks_error(largest, x.distance_to(unit));
  }
}

template <class T>
__global__ void __launch_bounds__(max_threads)
    fit_errors(DeviceView<const T> a, DeviceView<const T> b, DeviceView<const T> x, ColumnScratch scratch,
               double* largest) {
  WideColumn<T> residual(scratch, a.rows);
  for (Index member = blockIdx.x; member < a.batch; member += gridDim.x) {
    residual.assign(column_of(b, 0, member));
    double scale = residual.norm_of(column_of(b, 0, member));
    for (Index j = 0; j < a.cols; ++j) {
      const double coefficient = *x.address(j, 0, member);
      residual.subtract(typename WideColumn<T>::Wide{coefficient}, column_of(a, j, member));
      scale += fabs(coefficient) * residual.norm_of(column_of(a, j, member));
    }
    for (Index j = 0; j < a.cols; ++j) {
      const auto column = column_of(a, j, member);
      const double dot = rounded(residual.dot(column));
      keep_blocks_error(largest, dot / (residual.norm_of(column) * scale));
    }
  }
}

cuda::Launch column_launch(cudaStream_t stream, Index rows, Index items, ColumnScratch scratch) {
  int threads = cuda::warp_size;
  while (threads < max_threads && Index{16} * threads < rows) threads *= 2;
  return {stream, static_cast<unsigned>(items < scratch.blocks ? items : scratch.blocks), threads};
}

struct Spoil {
  DeviceView<const double> normal;
  DeviceView<double> out;

  __device__ void operator()(Index element) const {
    const Index i = element % out.rows;
    const Index j = element / out.rows % out.cols;
    const Index k = element / out.rows / out.cols;
    double value = *normal.address(i, j, k);
    if (k % 4 == 1) value = *normal.address(i, 0, k) + 1e-5 * value;
    if (k % 4 == 2) value = *normal.address(i, j % 7, k);
    if (k % 4 == 3) value *= pow(1e-4, static_cast<double>(i) / static_cast<double>(out.rows));
    *out.address(i, j, k) = value;
  }
};

}  // namespace

cudaError_t spoil_conditioning(cudaStream_t stream, DeviceView<const double> normal, DeviceView<double> out) {
  return for_each(stream, out.rows * out.cols * out.batch, Spoil{normal, out});
}

template <class T>
cudaError_t measure_columns(cudaStream_t stream, DeviceView<const T> a, const QrOutput<T>& factors,
                            ColumnScratch scratch, double* largest) {
  return cuda::launch(column_errors<T>, column_launch(stream, a.rows, a.cols * a.batch, scratch), a, factors, scratch,
                      largest);
}

template <class T>
cudaError_t measure_orthogonality(cudaStream_t stream, const QrOutput<T>& factors, Index samples, ColumnScratch scratch,
                                  double* largest) {
  return cuda::launch(orthogonality_errors<T>,
                      column_launch(stream, factors.qr.rows, samples * factors.qr.batch, scratch), factors, samples,
                      scratch, largest);
}

template <class T>
cudaError_t measure_fit(cudaStream_t stream, DeviceView<const T> a, DeviceView<const T> b, DeviceView<const T> x,
                        ColumnScratch scratch, double* largest) {
  return cuda::launch(fit_errors<T>, column_launch(stream, a.rows, a.batch, scratch), a, b, x, scratch, largest);
}

template cudaError_t measure_columns(cudaStream_t, DeviceView<const float>, const QrOutput<float>&, ColumnScratch,
                                     double*);
template cudaError_t measure_columns(cudaStream_t, DeviceView<const double>, const QrOutput<double>&, ColumnScratch,
                                     double*);
template cudaError_t measure_orthogonality(cudaStream_t, const QrOutput<float>&, Index, ColumnScratch, double*);
template cudaError_t measure_orthogonality(cudaStream_t, const QrOutput<double>&, Index, ColumnScratch, double*);
template cudaError_t measure_fit(cudaStream_t, DeviceView<const float>, DeviceView<const float>,
                                 DeviceView<const float>, ColumnScratch, double*);
template cudaError_t measure_fit(cudaStream_t, DeviceView<const double>, DeviceView<const double>,
                                 DeviceView<const double>, ColumnScratch, double*);

}  // namespace gamhal::bench
