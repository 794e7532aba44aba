// Exact scaling by powers of two, and reporting what is not finite.
#pragma once

#include <limits>
#include <type_traits>

#include "cuda/primitives/report.cuh"
#include "cuda/qr/kernels/kernels.hpp"

namespace gamhal::cuda::qr {

template <class T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

/// The exponent field of NaN and infinity.
template <class T>
inline constexpr int special_exponent = 2 * exponent_bias<T> + 1;

/// A scaled column whose squares sum to less than this is rounding noise, and too near underflow to make a reflector
/// of.
template <class T>
inline constexpr T negligible_squares = static_cast<T>(std::is_same_v<T, float> ? 0x1p-100 : 0x1p-900);

__device__ __forceinline__ int exponent_field(float x) { return (__float_as_int(x) >> 23) & special_exponent<float>; }
__device__ __forceinline__ int exponent_field(double x) { return (__double2hiint(x) >> 20) & special_exponent<double>; }

/// The k for which 2ᵏ takes a number with this exponent field to the exponent `target`, or as near as 2ᵏ and 2⁻ᵏ allow.
template <class T>
__device__ __forceinline__ int shift_to(int target, int field) {
  return max(1 - exponent_bias<T>, min(exponent_bias<T> - 1, target + exponent_bias<T> - field));
}

/// The same for a pass over a whole matrix, which fp64 has the range to skip for all but extreme columns.
template <class T>
__device__ __forceinline__ int pass_shift(int target, int field) {
  constexpr int harmless = 64;
  const int shift = shift_to<T>(target, field);
  return std::is_same_v<T, double> && shift > -harmless && shift < harmless ? 0 : shift;
}

template <class T>
__device__ __forceinline__ T power_of_two(int k) {
  if constexpr (std::is_same_v<T, float>) {
    return __int_as_float((k + exponent_bias<T>) << 23);
  } else {
    return __hiloint2double((k + exponent_bias<T>) << 20, 0);
  }
}

/// The larger of two values, ignoring NaN.
struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return max(a, b);
  }
};

__device__ inline void report_not_finite(const Status& status, Index member) {
  report(
      status.reporter, status.first_member + member,
      status.factoring ? status_word::factor_failure(Errc::not_finite) : status_word::result_failure(Errc::not_finite));
}

__device__ inline void report_dependent(const Status& status, Index member, Index column) {
  report(status.reporter, status.first_member + member, status_word::result_failure(Errc::rank_deficient, column));
}

}  // namespace gamhal::cuda::qr
