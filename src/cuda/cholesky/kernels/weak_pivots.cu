#include "cuda/cholesky/kernels/weak_pivots.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 512;

/// One block owns the whole diagonal.
__global__ void __launch_bounds__(threads) count_weak(DeviceView<const float> lower, float bound, Reporter reporter) {
  Index weak = 0;
  for (Index i = thread_id(); i < lower.rows; i += threads) {
    const float root = *lower.address(i, i);
    weak += root * root < bound ? 1 : 0;
  }
  weak = block_reduce(weak);
  if (thread_id() == 0 && 4 * weak >= 3 * lower.rows) {
    report(reporter, 0, status_word::result_failure(Errc::not_converged));
  }
}

}  // namespace

cudaError_t report_weak_pivots(cudaStream_t stream, DeviceView<const float> lower, float bound,
                               const Reporter& reporter) {
  return launch(count_weak, {stream, dim3(1), threads}, lower, bound, reporter);
}

}  // namespace gamhal::cuda
