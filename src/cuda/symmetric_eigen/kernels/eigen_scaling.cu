// In each kernel a block owns one column.
#include "cuda/symmetric_eigen/kernels/eigen_scaling.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 128;
constexpr int exponent_bias = 1023;

__global__ void __launch_bounds__(threads) find_exponent(EigenJob job, DeviceView<const double> a) {
  double largest = 0;
  for (Index i = blockIdx.x + threadIdx.x; i < a.rows; i += threads) {
    largest = Largest{}(largest, fabs(*a.address(i, blockIdx.x)));
  }
  largest = block_reduce(largest, Largest{});
  if (thread_id() != 0) return;
  if (!isfinite(largest)) report_not_finite(job.reporter);
  atomicMax(job.exponent, __double2hiint(largest) >> 20);
}

__global__ void __launch_bounds__(threads) scale_column(EigenJob job, DeviceView<const double> a) {
  for (Index i = thread_id(); i < a.rows; i += threads) {
    *job.matrix.address(i, blockIdx.x) =
        i < blockIdx.x ? 0 : ldexp(*a.address(i, blockIdx.x), exponent_bias - *job.exponent);
  }
}

__global__ void __launch_bounds__(threads)
    write_pair(EigenJob job, DeviceView<double> values, DeviceView<double> vectors) {
  const Index j = blockIdx.x;
  if (thread_id() == 0) {
    write_finite(values.address(j, 0), ldexp(job.scaled_values[j], *job.exponent - exponent_bias), job.reporter);
  }
  if (vectors.empty()) return;
  const double* const vector = job.matrix.address(0, j);
  double highest = 0;
  double lowest = 0;
  for (Index i = thread_id(); i < vectors.rows; i += threads) {
    highest = fmax(highest, vector[i]);
    lowest = fmin(lowest, vector[i]);
  }
  highest = block_reduce(highest, Largest{});
  const double sign = highest >= block_reduce(-lowest, Largest{}) ? 1 : -1;
  for (Index i = thread_id(); i < vectors.rows; i += threads) {
    write_finite(vectors.address(i, j), sign * vector[i], job.reporter);
  }
}

}  // namespace

cudaError_t scale_for_eigen(cudaStream_t stream, const EigenJob& job, DeviceView<const double> a) {
  const Launch shape{stream, static_cast<unsigned>(a.cols), threads};
  const cudaError_t status = launch(find_exponent, shape, job, a);
  return status != cudaSuccess ? status : launch(scale_column, shape, job, a);
}

cudaError_t write_eigenpairs(cudaStream_t stream, const EigenJob& job, DeviceView<double> values,
                             DeviceView<double> vectors) {
  return launch(write_pair, {stream, static_cast<unsigned>(values.rows), threads}, job, values, vectors);
}

}  // namespace gamhal::cuda
