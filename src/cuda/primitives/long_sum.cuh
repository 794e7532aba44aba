// Sums whose error does not grow with their length.
//
// Like terms, such as those of an intercept, round the same way at every addition, so the error of a plain sum grows in
// proportion to their number.
#pragma once

namespace gamhal::cuda {

/// Gives `total + recent`, and leaves in `recent` what that addition has rounded away.
__device__ __forceinline__ double carried(double total, double& recent) {
  const double sum = total + recent;
  recent -= sum - total;
  return sum;
}

struct LongSum {
  double total = 0;
  double rest = 0;

  __device__ __forceinline__ void add(double term) {
    rest += term;
    total = carried(total, rest);
  }
  __device__ __forceinline__ void add_product(double a, double b) {
    rest = fma(a, b, rest);
    total = carried(total, rest);
  }
};

}  // namespace gamhal::cuda
