// The backend interface of the pivoted QR capability. The contract of each call is that of PivotedQrPlan.
//
// Like the QR engine, this one sees n = 0: `a`, `qr` and `x` are then empty.
#pragma once

#include <limits>

#include "gamhal/pivoted_qr.hpp"
#include "hal/engine.hpp"
#include "hal/qr.hpp"

namespace gamhal::hal {

struct PivotedQrShape {
  Index m = 0;
  Index n = 0;
  Index batch = 0;
  SolutionKind solution = SolutionKind::basic;
  double tolerance = 0;

  [[nodiscard]] Index most_rank() const { return m < n ? m : n; }
};

/// Pivoting can miss a dependence, as in Kahan's matrix. A chosen column is dropped after all if it lies within this
/// share of the tolerance of the span of the others. The margin leaves doubtful cases as the pivots decided them.
inline constexpr double hidden_dependence_share = 0.25;

/// Pivots are compared on this many bits after the leading one of their squares, so that rounding seldom breaks a tie.
inline constexpr int compared_bits = 16;

/// A dropped column is a combination of the kept ones. Their shares below this, as fractions of its norm, count as
/// zero: the minimum-norm solution would otherwise use such noise in a large column to stand in for a small one.
template <class T>
inline constexpr double negligible_share = 16.0 * std::numeric_limits<T>::epsilon();

template <class T>
class PivotedQrEngine : public QueuedEngine {
 public:
  virtual Result<> factor(CallId call, DeviceView<T> a, DeviceView<T> upper) = 0;
  virtual Result<> least_squares(CallId call, DeviceView<const T> qr, const LeastSquares<T>& work) = 0;
  /// Waits, and fills vectors that have their sizes already.
  virtual Result<> pivoting(ColumnPivoting& out) = 0;
};

}  // namespace gamhal::hal
