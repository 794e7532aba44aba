// How least squares judges the rank, for the cost of two triangular solves.
//
// With S the R whose columns are scaled to norm 1, it solves Sᵀ y = g and S z = y. That is a step of inverse iteration,
// so ‖y‖ / ‖z‖ is never below the smallest singular value of S, and is close to it when it stands apart from the
// others. As in LINPACK's estimate, each entry of g takes the sign that makes y grow. An entry of y depends only on the
// columns up to its own, so the first large one names the first dependent column.
#pragma once

#include <cstdint>
#include <limits>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::qr {

/// Between 1 and 2, with no pattern that the coefficients of a dependence could cancel.
__device__ __forceinline__ float probe_magnitude(Index j) {
  std::uint32_t bits = static_cast<std::uint32_t>(j + 1) * 0x9e3779b1U;
  bits = (bits ^ (bits >> 15)) * 0x85ebca6bU;
  return __uint_as_float(0x3f800000U | (bits >> 9));
}

/// The norm and the diagonal entry of column j of R, at any one scale.
template <class T>
class ProbedColumn {
 public:
  __device__ ProbedColumn(Index j, T norm, T diagonal, T tolerance)
      : probe_(norm * probe_magnitude(j)),
        inverse_(fabs(diagonal) > tolerance * norm ? 1 / diagonal : std::numeric_limits<T>::infinity()) {}

  /// Entry j of y, from the product of the column with the earlier ones. It is not finite if the pivot is too small.
  [[nodiscard]] __device__ T entry(T dot) const { return -(dot + copysign(probe_, dot)) * inverse_; }

 private:
  T probe_;
  T inverse_;
};

/// False for NaN and infinity too.
template <class T>
__device__ __forceinline__ bool well_conditioned(T y_squares, T z_squares, T tolerance) {
  return z_squares * tolerance * tolerance < y_squares;
}

/// Otherwise, the column to report is the first whose entry of y is not below this. The largest may be NaN.
template <class T>
__device__ __forceinline__ T dependent_from(T largest_entry, T tolerance) {
  constexpr T near_largest = 1.0 / 16;
  return min(1 / tolerance, largest_entry * near_largest);
}

}  // namespace gamhal::cuda::qr
