// The scalars of one Householder reflector, with LAPACK's signs.
#pragma once

#include "cuda/primitives/ptx/math.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {

/// 1 / x, for a positive x far from both ends of the range, without the library's branches.
template <class T>
__device__ __forceinline__ T reciprocal(T x) {
  if constexpr (std::is_same_v<T, float>) {
    return __fdividef(1, x);
  } else {
    const double estimate = ptx::rsqrt_estimate(x) * ptx::rsqrt_estimate(x);
    const double error = fma(-x, estimate, 1.0);
    return fma(fma(error, error, error), estimate, estimate);
  }
}

/// H = I − weight · u uᵀ takes the column to β e₁. `head`, the top entry of u, is zero if H is the identity.
template <class T>
struct Reflector {
  T beta = 0;
  T head = 0;
  T weight = 0;

  __device__ __forceinline__ static Reflector of(T alpha, T tail_squares) {
    const T squares = fma(alpha, alpha, tail_squares);
    const T norm = root(squares);
    const T beta = -copysign(norm, alpha);
    const T weight = reciprocal(fma(norm, fabs(alpha), squares));
    const bool identity = tail_squares == 0 || squares < negligible_squares<T>;
    return {identity ? alpha : beta, identity ? T{0} : alpha - beta, identity ? T{0} : weight};
  }

  [[nodiscard]] __device__ T tau() const { return head == 0 ? T{0} : -head / beta; }
  /// What takes u to v, exactly rounded and to a few bits less.
  [[nodiscard]] __device__ T normalizer() const { return head == 0 ? T{0} : 1 / head; }
  [[nodiscard]] __device__ T quick_normalizer() const { return -beta * weight; }

 private:
  /// Newton steps without the library's branches, since x is far from both ends of the range.
  __device__ __forceinline__ static T root(T x) {
    T inverse = ptx::rsqrt_estimate(x);
    if constexpr (std::is_same_v<T, double>) inverse = fma(fma(-x * inverse, inverse, 1.0), inverse / 2, inverse);
    const T estimate = x * inverse;
    return fma(fma(-estimate, estimate, x), inverse / 2, estimate);
  }
};

}  // namespace gamhal::cuda::qr
