// How `bin` rounds a column. Kernels include this too, so that every backend gives the same bits.
#pragma once

#include <algorithm>
#include <cmath>

#include "gamhal/view.hpp"

namespace gamhal::hal {

/// Evenly spaced values from `least` to `greatest`. It works with halves, so that no difference overflows.
struct Grid {
  double least = 0;
  double greatest = 0;
  Index points = 0;  ///< Zero leaves values as they are.

  [[nodiscard]] constexpr double half_step() const {
    return (greatest / 2 - least / 2) / static_cast<double>(points - 1);
  }
  /// The number of the point that is nearest to x.
  [[nodiscard]] constexpr double nearest(double x) const {
    const double step = half_step();
    return step > 0 ? std::min(::rint((x / 2 - least / 2) / step), static_cast<double>(points - 1)) : 0;
  }
  [[nodiscard]] constexpr double rounded(double x) const {
    if (points == 0) return x + 0.0;  // Turns -0 into 0.
    const double k = nearest(x);
    return k == static_cast<double>(points - 1) ? greatest : 2 * ::fma(k, half_step(), least / 2);
  }
};

}  // namespace gamhal::hal
