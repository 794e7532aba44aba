// Kahan's sum. The rounding errors of a plain sum of like terms all have one sign, and grow with its length.
#pragma once

namespace gamhal::cuda::qr {

template <class T>
struct LongSum {
  T rounded = 0;
  T rest = 0;  ///< What `rounded` lacks.

  __device__ __forceinline__ void add(T term) {
    rest += term;
    carry();
  }
  __device__ __forceinline__ void add_product(T a, T b) {
    rest = fma(a, b, rest);
    carry();
  }
  /// For a caller that adds a few terms to `rest` itself.
  __device__ __forceinline__ void carry() {
    const T sum = rounded + rest;
    rest -= sum - rounded;
    rounded = sum;
  }
};

}  // namespace gamhal::cuda::qr
