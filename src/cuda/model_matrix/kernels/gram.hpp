// XᵀWX and XᵀWz in one pass over X, on fp64 tensor cores.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// The views are those of GramArguments. An absent one is empty.
struct GramJob {
  DeviceView<const double> x;
  DeviceView<const double> weights;
  DeviceView<const double> response;
  DeviceView<double> xtwx;
  DeviceView<double> xtwz;
  bool accumulate;
  int splits;     ///< How many blocks share the rows of each task.
  double* parts;  ///< Workspace for `splits * gram::fold` partial sums.
  int* pace;      ///< Workspace of `gram::pace_words`; null to let the blocks drift apart.
  int multiprocessors;
  bool loader_warps;  ///< Whether to use the kernel for Hopper.
  Reporter reporter;
};

cudaError_t form_gram(cudaStream_t stream, const GramJob& job);

namespace gram {
cudaError_t sum_parts_with_loaders(cudaStream_t stream, const GramJob& job);
}

}  // namespace gamhal::cuda
