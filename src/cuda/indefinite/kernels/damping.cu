#include "cuda/indefinite/kernels/damping.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

/// A thread owns one element at a time.
__global__ void __launch_bounds__(threads)
    damp_elements(DeviceView<const double> a, double damping, DeviceView<double> out) {
  for (Index e = grid_thread_id(); e < a.rows * a.cols; e += grid_threads()) {
    const Index i = e % a.rows;
    const Index j = e / a.rows;
    if (i < j) continue;
    double value = *a.address(i, j);
    if (i == j) {
      double size = fabs(value);
      for (Index k = 0; value == 0 && k < a.rows; ++k) size = fmax(size, fabs(symmetric_at(a, i, k)));
      value += damping * (size != 0 ? size : 1);
    }
    *out.address(i, j) = value;
  }
}

}  // namespace

cudaError_t add_damping(cudaStream_t stream, DeviceView<const double> a, double damping, DeviceView<double> out) {
  return launch(damp_elements, {stream, strided_grid(a.rows * a.cols, threads), threads}, a, damping, out);
}

}  // namespace gamhal::cuda
