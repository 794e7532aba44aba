// The backend interface of the mixed-precision solve. The backend does the arithmetic; hal/refinement_policy.hpp
// decides.
//
// An engine works on the scaled system A′ x′ = b′. Here A′ = D A D, where D holds the powers of two that bring the
// diagonal into [1, 4), and b′ = c D b, where the power of two c brings each column's largest entry into [1, 2).
#pragma once

#include <array>
#include <bitset>
#include <memory>

#include "gamhal/refinement.hpp"
#include "hal/engine.hpp"
#include "hal/symmetric_input.hpp"

namespace gamhal::hal {

/// The most right-hand sides that are refined together.
inline constexpr int refinement_width = 4;
using ColumnSet = std::bitset<refinement_width>;

struct ColumnProgress {
  double backward_error = 0;     ///< ‖r′‖∞ / (‖A′‖∞ ‖x′‖∞ + ‖b′‖∞); 0 where r′ = 0; NaN if anything is not finite.
  double relative_residual = 0;  ///< ‖r‖₂ / ‖b‖₂, unscaled; 0 where r = 0. Only `measure` sets it.
  bool curved = true;            ///< Whether the step's direction p had pᵀA′p > 0. If not, x′ was left alone.
};
using Progress = std::array<ColumnProgress, refinement_width>;

/// What the policy needs to know to choose between routes.
struct RefinementCosts {
  bool has_one_product = false;  ///< Whether that route differs from split_products.
  double split_factor = 0;       ///< The time of a split_products factor, in conjugate-gradient steps.
  double direct_solve = 0;       ///< The time of the fp64 solve, likewise.
};

/// Every call waits for its result.
class RefinementEngine : public Interface {
 public:
  [[nodiscard]] virtual RefinementCosts costs() const noexcept = 0;

  /// Borrows A until the next `load`, and finds D and ‖A′‖∞. A diagonal entry that is not positive gets the scale 1.
  /// Error: `not_finite`.
  ///
  /// Of an A that is still on the host, only the diagonal is on the device, and `factor` must come next. That call may
  /// finish the load, and give its error.
  virtual Result<> load(SymmetricInput<double> input) = 0;
  /// Factors A′ + shift·I in fp32, with split products or with one. False on breakdown.
  virtual Result<bool> factor(bool split, double shift) = 0;

  /// Takes up to `refinement_width` right-hand sides, and sets x′ = 0 and r′ = b′. Error: `not_finite`.
  virtual Result<> begin(DeviceView<const double> b) = 0;
  /// One preconditioned conjugate-gradient step on each active column; the progress is that of the updated residual.
  /// The first step after `begin` or `measure` starts a new direction.
  virtual Result<Progress> step(ColumnSet active) = 0;
  /// Replaces every r′ by the true residual b′ − A′ x′.
  virtual Result<Progress> measure() = 0;
  /// Writes the unscaled solution. Error: `not_finite` if it overflows.
  virtual Result<> store(DeviceView<double> x) = 0;
  /// Sets x′ from an unscaled solution that was found elsewhere, so that `measure` can judge it.
  virtual Result<> adopt(DeviceView<const double> x) = 0;
};

/// `RefinementPlan::solve`, for an input that may still be on the host.
struct RefinementPlanAccess {
  static Result<RefinementReport> solve(RefinementPlan& plan, SymmetricInput<double> input, DeviceView<const double> b,
                                        DeviceView<double> x, const RefinementOptions& options) noexcept;
};

}  // namespace gamhal::hal
