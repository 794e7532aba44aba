// The square root at a Cholesky pivot, without a branch, so that the compiler can overlap it with the updates.
// A pivot that is not positive gives NaN, and the factorization goes on, since it is judged at the end.
#pragma once

#include <limits>

#include "cuda/primitives/ptx/math.cuh"

namespace gamhal::cuda::tile {

/// Improves an estimate y of 1/√d to about an ulp.
__device__ __forceinline__ double polished(double d, double y) {
  const double e = fma(-d * y, y, 1.0);
  return fma(y * e, fma(e, 0.375, 0.5), y);  // y (1 − e)^(−1/2), to second order.
}

__device__ __forceinline__ float polished(float d, float y) { return fma(0.5F * y, fma(-d * y, y, 1.0F), y); }

/// 1/√d. Without `Subnormals`, which lengthens the chain by a quarter, a subnormal d gives infinity.
template <bool Subnormals = true, class T>
__device__ __forceinline__ T reciprocal_root(T d) {
  constexpr T lift = 0x1p27;
  const bool tiny = Subnormals && d < std::numeric_limits<T>::min();
  const T estimate = ptx::rsqrt_estimate(tiny ? d * (lift * lift) : d);
  return polished(d, tiny ? estimate * lift : estimate);
}

}  // namespace gamhal::cuda::tile
