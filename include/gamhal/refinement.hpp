// The mixed-precision solve: an fp32 Cholesky factor preconditions fp64 conjugate gradients on the true A.
//
// Only the lower triangle of A is read. A is n × n; B and X are n × r, for any r. Success means an fp64-accurate X, and
// that a pseudo-random probe has found A positive definite. Where it does not, the fp64 factor gives the verdict.
// Errors: those of cholesky.hpp, and `not_converged`.
#pragma once

#include <memory>
#include <optional>

#include "gamhal/matrix.hpp"

namespace gamhal {

namespace hal {
struct RefinementPlanAccess;
}

/// The factors that a solve can use, cheapest first. Without tuned kernels, and for small n, the first two are the same
/// plain fp32 factor.
enum class RefinementRoute {
  one_product,     ///< fp32, each update one tensor-core product of 11-bit operands.
  split_products,  ///< fp32, each update three products of the operands' high and low halves.
  shifted,         ///< Split products on A plus a small diagonal shift, which only the preconditioner sees.
  fp64,            ///< The direct fp64 solve.
};

/// Why a solve ended on the fp64 route.
enum class FallbackReason {
  none,                ///< It did not.
  requested,           ///< The options said to start there.
  logdet_wanted,       ///< The log-determinant needs an fp64 factor.
  breakdown,           ///< No fp32 factor exists.
  negative_curvature,  ///< A search direction showed that A is not positive definite.
  stalled,             ///< The true residual stopped falling.
  too_slow,            ///< At the observed rate the direct solve is quicker.
  step_limit,          ///< `max_steps` ran out.
  nearly_singular,     ///< A search direction showed that A is singular, or within rounding of it.
};

[[nodiscard]] GAMHAL_API const char* describe(RefinementRoute route) noexcept;
[[nodiscard]] GAMHAL_API const char* describe(FallbackReason reason) noexcept;

struct RefinementOptions {
  /// The backward error to reach in each column: ‖r‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), on the system scaled to about unit
  /// diagonal. Where rounding stops progress short of it, max(8, √n)·2⁻⁵³ is accepted.
  double tolerance = 0x1p-50;
  /// The most conjugate-gradient steps that one right-hand side gets with one factor.
  int max_steps = 50;
  /// Whether to solve in fp64 when refinement fails or is slow. If not, a failure is `not_converged`; but an A that is
  /// nearly singular, or whose diagonal is not positive, is still factored in fp64, to see if that refuses it.
  bool fallback = true;
  /// Whether log |A| is wanted. If so, A is factored once, in fp64.
  bool logdet = false;
  /// The first route to try. A fitter can pass the route of its previous report.
  RefinementRoute start = RefinementRoute::one_product;
};

/// The errors are the largest over the right-hand sides, from a true residual.
struct RefinementReport {
  RefinementRoute route = RefinementRoute::one_product;  ///< The factor that gave X.
  FallbackReason fallback = FallbackReason::none;
  int steps = 0;  ///< Conjugate-gradient steps of the slowest right-hand side, over all the factors tried.
  double backward_error = 0;
  double relative_residual = 0;    ///< ‖b − A x‖₂ / ‖b‖₂, unscaled.
  std::optional<double> logdet{};  ///< Present if it was asked for.
};

struct RefinedSolution {
  Matrix<double> x;
  RefinementReport report;
};

/// Host in, host out, blocking. Uses the fp32 factor at any size.
GAMHAL_API Result<RefinedSolution> iterative_refinement_cholesky_solve(Device& device, HostView<const double> a,
                                                                       HostView<const double> b,
                                                                       const RefinementOptions& options = {}) noexcept;
/// The same from any thread, on CUDA device 0.
GAMHAL_API Result<RefinedSolution> iterative_refinement_cholesky_solve(HostView<const double> a,
                                                                       HostView<const double> b,
                                                                       const RefinementOptions& options = {}) noexcept;

/// For loops over n × n systems on the device. `create` allocates, and so does the first solve that needs fp64.
class GAMHAL_API RefinementPlan {
 public:
  static Result<RefinementPlan> create(Device& device, Index n) noexcept;
  RefinementPlan(RefinementPlan&&) noexcept;
  RefinementPlan& operator=(RefinementPlan&&) noexcept;
  RefinementPlan(const RefinementPlan&) = delete;
  RefinementPlan& operator=(const RefinementPlan&) = delete;
  ~RefinementPlan();

  /// X = A⁻¹ B. Waits, since each step decides the next, so it cannot be captured in a graph. `x` may overlap neither
  /// `a` nor `b`.
  Result<RefinementReport> solve(DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> x,
                                 const RefinementOptions& options = {}) noexcept;

 private:
  friend struct hal::RefinementPlanAccess;
  struct State;
  explicit RefinementPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
