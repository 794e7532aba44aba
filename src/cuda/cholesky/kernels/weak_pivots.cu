#include "cuda/cholesky/kernels/weak_pivots.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 512;

/// One block owns the whole window.
__global__ void __launch_bounds__(threads)
    count_weak(DeviceView<const float> lower, Index done, WeakPivots rule, Reporter reporter) {
  int weak = 0;
  for (Index i = done - rule.window + thread_id(); i < done; i += threads) {
    weak += rule.is_weak(*lower.address(i, i), done, lower.rows) ? 1 : 0;
  }
  weak = block_reduce(weak);
  if (thread_id() == 0 && rule.fails_with(weak)) report(reporter, 0, status_word::result_failure(Errc::not_converged));
}

}  // namespace

cudaError_t report_weak_pivots(cudaStream_t stream, DeviceView<const float> lower, Index done, const WeakPivots& rule,
                               const Reporter& reporter) {
  return launch(count_weak, {stream, dim3(1), threads}, lower, done, rule, reporter);
}

}  // namespace gamhal::cuda
