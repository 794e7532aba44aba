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

/// The most right-hand sides that are refined together. The probe of hal/probe.hpp may follow them as one more column.
inline constexpr int refinement_width = 4;
inline constexpr int refinement_columns = refinement_width + 1;
using ColumnSet = std::bitset<refinement_columns>;

struct ColumnProgress {
  double backward_error = 0;     ///< ‖r′‖∞ / (‖A′‖∞ ‖x′‖∞ + ‖b′‖∞); 0 where r′ = 0; NaN if anything is not finite.
  double relative_residual = 0;  ///< ‖r‖₂ / ‖b‖₂, unscaled; 0 where r = 0. Only `measure` sets it.
  double residual = 0;           ///< ‖r′‖∞. Only `step` sets it.
  /// pᵀA′p / (‖A′‖∞ pᵀp) for the step's direction p. Unless it is positive, x′ was left alone.
  double curvature = 1;
};
using Progress = std::array<ColumnProgress, refinement_columns>;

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

  /// Borrows A until the next `load`, and finds D and ‖A′‖∞. False, with nothing uploaded, unless the whole
  /// diagonal is positive. Error: `not_finite`. It may leave the rest of the load, and that error, to a later `factor`
  /// or `begin`.
  ///
  /// Of an A that is still on the host, only the diagonal is on the device, and `factor` must come next.
  virtual Result<bool> load(SymmetricInput<double> input) = 0;
  /// Factors A′ + shift·I in fp32, with split products or with one. Gives `none` or `breakdown`. Where pivots fall
  /// below about `weak_pivot` in great numbers, it may stop and give `too_slow`.
  virtual Result<FallbackReason> factor(bool split, double shift, double weak_pivot) = 0;

  /// Takes up to `refinement_width` right-hand sides, and perhaps the probe as the next column of b′. Sets x′ = 0 and
  /// r′ = b′. Error: `not_finite`.
  virtual Result<> begin(DeviceView<const double> b, bool probe) = 0;
  /// One preconditioned conjugate-gradient step on each active column; the progress is that of the updated residual.
  /// The first step after `begin` or `measure` starts a new direction.
  virtual Result<Progress> step(ColumnSet active) = 0;
  /// Adds the preconditioned residual to x′ in each active column: a step without a product. `measure` must follow, and
  /// this call need not wait.
  virtual Result<> correct(ColumnSet active) = 0;
  /// Replaces r′ by the true residual b′ − A′ x′, in every column but the probe.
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
