// Minimizing a score over ρ, which holds logarithms: Newton's method, and a scan for a better minimum.
#pragma once

#include <optional>

#include "fit/books.hpp"

namespace gamhal::fitter {

class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  /// Infinite where the model cannot be fitted.
  virtual double score(const Vector& rho) = 0;
  /// At the last point that was scored.
  virtual Slopes slopes() = 0;
};

/// How far a parameter may go from its balanced value. Beyond that, its λ is as good as infinite, or zero.
inline constexpr double reach = 35;
/// The slope that counts as zero. Where λ runs to infinity, the score is about this far from its limit.
inline constexpr double flat = 1e-5;
/// What is accepted instead once the slope stops falling, as it does when rounding hides any further gain.
inline constexpr double nearly_flat = 1e-3;

/// A search, which stands at the last point that its objective scored.
class Descent {
 public:
  Descent(Objective& objective, Vector balanced) : objective_(objective), balanced_(std::move(balanced)) {}

  [[nodiscard]] const Vector& rho() const { return rho_; }
  [[nodiscard]] double score() const { return score_; }
  /// These three are from the last `measure`. A parameter at the end of its reach has no slope.
  [[nodiscard]] const Slopes& slopes() const { return slopes_; }
  [[nodiscard]] double steepest() const { return steepest_; }
  [[nodiscard]] Index worst() const { return worst_; }
  /// A parameter that has reached its lower end and is still pulled down.
  [[nodiscard]] std::optional<Index> vanishing() const { return vanishing_; }

  void move_to(Vector rho);
  /// Finds the slopes, and gives whether this is a minimum.
  bool measure();
  /// Takes Newton's step times `length`, shortened until the score falls. False if it never does.
  bool step(double length = 1);

 private:
  [[nodiscard]] Vector stretched(Vector step) const;

  Objective& objective_;
  Vector balanced_;
  Vector rho_;
  double score_ = infinity;
  Slopes slopes_;
  double steepest_ = infinity;
  Index worst_ = 0;
  Vector last_step_;
  double last_slope_ = 0;  ///< Along it, where it began.
  std::optional<Index> vanishing_;
};

/// A better minimum than the one at ρ, if there is one along a parameter's axis or along their diagonal. With
/// `restart` it also descends from smoother and rougher models than the balanced one.
std::optional<Vector> scan(Objective& objective, const Vector& rho, const Vector& balanced, bool restart);

/// U with U Uᵀ = J H⁻¹ Jᵀ. A direction in which the Hessian is not positive is taken as known.
Table propagate(Table jacobian, const Table& hessian);

}  // namespace gamhal::fitter
