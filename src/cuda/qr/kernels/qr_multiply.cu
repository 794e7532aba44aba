// Products with Q, one reflector at a time. A block owns a column of C, in shared memory if it fits.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/block_vector.cuh"
#include "cuda/qr/kernels/long_sum.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr Index max_cached_bytes = Index{40} << 10;

/// Applies reflector j. A thread always has the same rows of x.
template <class T>
__device__ void reflect(Vector<const T> v, T tau, Index j, Index rows, Vector<T> x) {
  const Index step = blockDim.x;
  const Index first = j + ((thread_id() - j) & (step - 1));
  LongSum<double> dot;
#pragma unroll 4
  for (Index i = first; i < rows; i += step) dot.add_product(i == j ? 1.0 : v[i], x[i]);
  const auto weight = static_cast<T>(tau * reduce(dot.rounded));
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

template cudaError_t multiply_unblocked(cudaStream_t, DeviceView<const float>, DeviceView<const float>,
                                        DeviceView<float>, Product, const Status&);
template cudaError_t multiply_unblocked(cudaStream_t, DeviceView<const double>, DeviceView<const double>,
                                        DeviceView<double>, Product, const Status&);

}  // namespace gamhal::cuda::qr
