// Checking the vendor's reflectors, and factoring again where they are wrong.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/long_sum.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// A reflector is orthogonal if τ ‖v‖² = 2, and LAPACK's τ is 0 if there is nothing to eliminate.
template <class T>
__global__ void __launch_bounds__(threads) inspect(VendorFactors<T> job) {
  constexpr double tolerance = 32 * std::numeric_limits<T>::epsilon();
  const Index reflectors = job.tau.rows;
  for (Index item = grid_thread_id() / warp_size; item < reflectors * job.qr.batch;
       item += grid_threads() / warp_size) {
    const Index member = item / reflectors;
    const Index j = item % reflectors;
    const T* v = job.qr.address(0, j, member);
    LongSum<double> sum;
    bool nonzero = false;
#pragma unroll 8
    for (Index i = j + 1 + lane_id(); i < job.qr.rows; i += warp_size) {
      const double value = v[i];
      sum.add_product(value, value);
      nonzero = nonzero || value != 0;
    }
    const double squares = warp_reduce(sum.rounded);
    nonzero = __any_sync(all_lanes, nonzero) != 0;
    const double tau = job.vendor_tau[item];
    const bool sound =
        tau == 0 ? squares < tolerance * tolerance * 0x1p-40 : nonzero && fabs(tau * (1 + squares) - 2) <= tolerance;
    if (!sound && lane_id() == 0) atomicMax(&job.suspect[member], 1);
  }
}

/// Replaces x by β and the tail of v, and gives τ.
template <class T>
__device__ double make_reflector(T* x, Index size) {
  const double alpha = x[0];
  LongSum<double> squares;
  for (Index i = 1 + thread_id(); i < size; i += threads) squares.add_product(x[i], x[i]);
  const double tail = block_reduce(squares.rounded);
  const bool needed = tail > 0 && alpha * alpha + tail >= negligible_squares<T>;
  const double beta = needed ? -copysign(sqrt(alpha * alpha + tail), alpha) : alpha;
  for (Index i = thread_id(); i < size; i += threads) x[i] = i == 0 ? beta : needed ? x[i] / (alpha - beta) : 0;
  __syncthreads();
  return needed ? (beta - alpha) / beta : 0;
}

template <class T>
__device__ void factor_again(const VendorFactors<T>& job, Index member, int target) {
  const DeviceView<T> a = job.qr.member(member);
  for (Index j = warp_id(); j < a.cols; j += warps) {
    const int field = job.exponents[member * a.cols + j];
    const T factor = power_of_two<T>(pass_shift<T>(target, field));
    for (Index i = lane_id(); i < a.rows; i += warp_size) {
      *a.address(i, j) = field == special_exponent<T> ? T{0} : *job.input.address(i, j, member) * factor;
    }
  }
  __syncthreads();
  for (Index j = 0; j < job.tau.rows; ++j) {
    T* v = a.address(j, j);
    const Index size = a.rows - j;
    const double tau = make_reflector(v, size);
    if (thread_id() == 0) *job.tau.address(j, 0, member) = tau;
    for (Index column = j + 1 + warp_id(); column < a.cols; column += warps) {
      T* x = a.address(j, column);
      LongSum<double> dot;
      for (Index i = lane_id(); i < size; i += warp_size) dot.add_product(i == 0 ? 1.0 : v[i], x[i]);
      const double weight = tau * warp_reduce(dot.rounded);
      for (Index i = lane_id(); i < size; i += warp_size) x[i] -= weight * (i == 0 ? 1.0 : v[i]);
    }
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(threads) repair(VendorFactors<T> job, int target) {
  for (Index member = blockIdx.x; member < job.qr.batch; member += gridDim.x) {
    if (job.suspect[member] != 0) {
      factor_again(job, member, target);
      continue;
    }
    for (Index j = thread_id(); j < job.tau.rows; j += threads) {
      *job.tau.address(j, 0, member) = job.vendor_tau[member * job.tau.rows + j];
    }
  }
}

}  // namespace

template <class T>
cudaError_t repair_factors(cudaStream_t stream, const VendorFactors<T>& factors) {
  const Index members = factors.qr.batch;
  cudaError_t error = cudaMemsetAsync(factors.suspect, 0, static_cast<std::size_t>(members) * sizeof(int), stream);
  if (error == cudaSuccess) {
    error = launch(inspect<T>, {stream, strided_grid(factors.tau.rows * members, warps), threads}, factors);
  }
  if (error != cudaSuccess) return error;
  return launch(repair<T>, {stream, strided_grid(members), threads}, factors, scaled_exponent(factors.qr.rows));
}

template cudaError_t repair_factors(cudaStream_t, const VendorFactors<float>&);
template cudaError_t repair_factors(cudaStream_t, const VendorFactors<double>&);

}  // namespace gamhal::cuda::qr
