#include "cuda/cholesky/kernels/pivots.hpp"

#include "cuda/cholesky/kernels/logdet.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

template <class T>
__global__ void judge_pivots(DeviceView<const T> lower, const int* info, Reporter reporter) {
  for (Index e = grid_thread_id(); e < lower.rows * lower.batch; e += grid_threads()) {
    const Index i = e % lower.rows;
    const Index member = e / lower.rows;
    const T pivot = *lower.address(i, i, member);
    const Index stop = info[member] > 0 ? info[member] - 1 : lower.rows;
    if (i == stop || (i < stop && !(pivot > 0 && isfinite(pivot)))) {
      report(reporter, member, status_word::factor_failure(Errc::not_positive_definite, i));
    }
  }
}

/// A block owns one member at a time.
template <class T>
__global__ void write_logdets(DeviceView<const T> lower, DeviceView<double> logdet, Reporter reporter) {
  for (Index member = blockIdx.x; member < lower.batch; member += gridDim.x) {
    if (thread_id() == 0) report_failed_factor(reporter, member);
    write_logdet(lower.member(member), logdet.address(member, 0));
  }
}

template <class T>
__global__ void write_scales(DeviceView<const T> a, T* scales) {
  for (Index e = grid_thread_id(); e < a.rows * a.batch; e += grid_threads()) {
    const T entry = *a.address(e % a.rows, e % a.rows, e / a.rows);
    scales[e] = entry > 0 && isfinite(entry) ? ldexp(T{1}, -(ilogb(entry) >> 1)) : T{1};
  }
}

}  // namespace

template <class T>
cudaError_t report_bad_pivots(cudaStream_t stream, DeviceView<const T> lower, const int* info,
                              const Reporter& reporter) {
  return launch(judge_pivots<T>, {stream, strided_grid(lower.rows * lower.batch, threads), threads}, lower, info,
                reporter);
}

template <class T>
cudaError_t sum_log_pivots(cudaStream_t stream, DeviceView<const T> lower, DeviceView<double> logdet,
                           const Reporter& reporter) {
  const int block_threads = lower.rows <= 2 * warp_size ? warp_size : threads;
  return launch(write_logdets<T>, {stream, strided_grid(lower.batch), block_threads}, lower, logdet, reporter);
}

template <class T>
cudaError_t find_unit_diagonal_scales(cudaStream_t stream, DeviceView<const T> a, T* scales) {
  return launch(write_scales<T>, {stream, strided_grid(a.rows * a.batch, threads), threads}, a, scales);
}

template cudaError_t report_bad_pivots(cudaStream_t, DeviceView<const float>, const int*, const Reporter&);
template cudaError_t report_bad_pivots(cudaStream_t, DeviceView<const double>, const int*, const Reporter&);
template cudaError_t sum_log_pivots(cudaStream_t, DeviceView<const float>, DeviceView<double>, const Reporter&);
template cudaError_t sum_log_pivots(cudaStream_t, DeviceView<const double>, DeviceView<double>, const Reporter&);
template cudaError_t find_unit_diagonal_scales(cudaStream_t, DeviceView<const float>, float*);
template cudaError_t find_unit_diagonal_scales(cudaStream_t, DeviceView<const double>, double*);

}  // namespace gamhal::cuda
