// The backend interface of the damped and pivoted factors. The search for a damping lies above it, on CholeskyPlan.
#pragma once

#include <memory>

#include "gamhal/indefinite.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

/// The most that a pivoted factor may leave of an entry, at unit diagonal. A semidefinite remainder is bounded by its
/// diagonal; the rest allows for rounding.
constexpr double largest_remainder(double tolerance) { return 2 * tolerance + 0x1p-30; }

/// The permutation of n rows that starts with the chosen pivots.
inline Pivoting complete_pivoting(std::vector<Index> pivots, Index n) {
  const Index rank = std::ssize(pivots);
  std::vector<bool> chosen(static_cast<std::size_t>(n));
  for (const Index row : pivots) chosen[static_cast<std::size_t>(row)] = true;
  for (Index row = 0; row < n; ++row) {
    if (!chosen[static_cast<std::size_t>(row)]) pivots.push_back(row);
  }
  return {rank, std::move(pivots)};
}

class PivotingEngine : public Interface {
 public:
  /// As PivotedCholeskyPlan::factor.
  virtual Result<Pivoting> factor(DeviceView<const double> a, double tolerance, DeviceView<double> lower) = 0;
  /// These follow a `factor` that succeeded.
  virtual Result<> solve(DeviceView<const double> b, DeviceView<double> x) = 0;
  virtual Result<double> logdet() = 0;
  virtual Result<> inverse(DeviceView<double> out) = 0;
};

}  // namespace gamhal::hal
