// Giving up an fp32 factor whose pivots are too small for its precision.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// After each `period` columns but the last, a look at the `window` newest pivots. It fails if three quarters of them
/// are less than `least` times the share of the columns that is left.
struct WeakPivots {
  float least = 0;  ///< If 0, nobody looks.
  int period = 0;
  int window = 0;

  [[nodiscard]] constexpr bool looks_after(Index done, Index n) const {
    return least > 0 && done > 0 && done < n && done % period == 0;
  }
  [[nodiscard]] constexpr bool is_weak(float root, Index done, Index n) const {
    return root * root < least * static_cast<float>(n - done) / static_cast<float>(n);
  }
  [[nodiscard]] constexpr bool fails_with(int weak) const { return 4 * weak >= 3 * window; }
};

/// The look after `done` columns of one matrix. It reports `not_converged` if it fails.
cudaError_t report_weak_pivots(cudaStream_t stream, DeviceView<const float> lower, Index done, const WeakPivots& rule,
                               const Reporter& reporter);

}  // namespace gamhal::cuda
