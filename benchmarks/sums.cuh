// The sums and maxima from which the benchmarks' errors are made.
#pragma once

#include "cuda/primitives/warp.cuh"

namespace gamhal::bench {

/// Magnitudes are ordered like their bits, with NaN above infinity.
__device__ inline void keep_largest(double* largest, double value) {
  const auto bits = static_cast<unsigned long long>(__double_as_longlong(value)) << 1 >> 1;
  auto* const target = reinterpret_cast<unsigned long long*>(largest);
  if (bits > *target) atomicMax(target, bits);
}

/// A sum that keeps its rounding errors.
struct CompensatedSum {
  double high = 0;
  double low = 0;

  __device__ void add(double value) {
    const double sum = __dadd_rn(high, value);
    const double taken = sum - high;
    low += (high - (sum - taken)) + (value - taken);
    high = sum;
  }
  __device__ void add_product(double a, double b) {
    const double product = __dmul_rn(a, b);
    add(product);
    low += fma(a, b, -product);
  }
  /// The total of the warp's sums, less `estimate`.
  __device__ double total(double estimate = 0) {
    for (int distance = cuda::warp_size / 2; distance > 0; distance /= 2) {
      low += __shfl_xor_sync(cuda::all_lanes, low, distance);
      add(__shfl_xor_sync(cuda::all_lanes, high, distance));
    }
    return (high - estimate) + low;
  }
};

}  // namespace gamhal::bench
