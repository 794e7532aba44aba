#pragma once

#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {

/// By a whole block: log |L Lᵀ| of one factor, summed in fp64 in a fixed order.
template <class T>
__device__ void write_logdet(DeviceView<const T> lower, double* out) {
  double sum = 0;
  for (Index i = threadIdx.x; i < lower.rows; i += blockDim.x) sum += log(static_cast<double>(*lower.address(i, i)));
  sum = block_reduce(sum);
  if (thread_id() == 0) *out = 2 * sum;
}

}  // namespace gamhal::cuda
