// Stands in for CUB's scan.
#pragma once

#include <numeric>

namespace cub {

struct DeviceScan {
  template <class T>
  static cudaError_t InclusiveSum(void* temporary, std::size_t& bytes, const T* in, T* out, int count, cudaStream_t) {
    bytes = 1;
    if (temporary != nullptr) std::partial_sum(in, in + count, out);
    return cudaSuccess;
  }
};

}  // namespace cub
