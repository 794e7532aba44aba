// diag(X M Xᵀ) for a symmetric M, on fp64 tensor cores, with half the products of X M and no copy of it.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

struct LeverageJob {
  DeviceView<const double> x;
  DeviceView<const double> m;  ///< Only its lower triangle is read.
  DeviceView<double> out;
  double* packed;  ///< Workspace of `leverage::packed_elements`.
  int blocks;      ///< One for each multiprocessor.
  bool deep_ring;  ///< Whether there is room for six slabs, in place of four.
  Reporter reporter;
};

cudaError_t form_leverages(cudaStream_t stream, const LeverageJob& job);

}  // namespace gamhal::cuda
