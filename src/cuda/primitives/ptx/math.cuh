// The special-function unit's estimates, without the branches that the math library puts around them.
#pragma once

namespace gamhal::cuda::ptx {

/// 1/√x to about 20 bits. A subnormal x counts as zero.
__device__ __forceinline__ double rsqrt_estimate(double x) {
  double y = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  return y;
}

/// 1/√x to about 22 bits. A subnormal x counts as zero.
__device__ __forceinline__ float rsqrt_estimate(float x) {
  float y = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

}  // namespace gamhal::cuda::ptx
