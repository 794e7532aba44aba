// The REML score, as mgcv defines it, at the scale φ that minimizes it:
//
//   (D / 2φ + θᵀSθ / 2φ − saturated likelihood) / γ + (log |H| − log |S|₊) / 2 − M log(2πφ / γ) / 2,
//
// where M coefficients have no penalty.
#pragma once

#include "fit/pirls.hpp"
#include "fit/search.hpp"
#include "fit/smoothing.hpp"

namespace gamhal::fitter {

/// What both scores share. Their Hessian holds the weights fixed, so it is exact only for a linear model.
class Criterion : public Objective {
 public:
  Criterion(const Model& model, Pirls& pirls, const Smoothing& smoothing, const FitOptions& options, Index unpenalized);

  // These are at the last point that was scored.
  [[nodiscard]] const Solution& solution() const { return solution_; }
  [[nodiscard]] double scale() const { return scale_; }
  /// ∂θ / ∂ρ, from the last `slopes`.
  [[nodiscard]] const Table& moves() const { return moves_; }

 protected:
  /// Takes a solution, and gives its score if the saturated likelihood is `constant` − n log(2πφ) / 2.
  double normal_score(Solution solution, double deviance, double constant);
  /// The same for any saturated likelihood, once the scale and its curvature are set.
  [[nodiscard]] double score_with(double saturated) const;
  /// With `pull`, the slope in θ of half the deviance's own slope in one more parameter, which comes last.
  Slopes fixed_weight_slopes(In inverse, std::optional<Vector> pull = {});
  [[nodiscard]] bool estimates_scale() const { return model_.rows.has_scale() && !options_.scale; }

  Model model_;
  Pirls& pirls_;
  const Smoothing& smoothing_;
  const FitOptions& options_;
  double unpenalized_;
  Solution solution_;
  double penalized_ = 0;  ///< D + θᵀSθ.
  double scale_ = 1;
  double scale_curvature_ = 0;  ///< Of the score in log φ.
  Table moves_;
};

/// The score of the working model as it stands. It takes no pass over the rows.
class WorkingCriterion final : public Criterion {
 public:
  using Criterion::Criterion;
  double score(const Vector& rho) override;
  Slopes slopes() override { return fixed_weight_slopes(model_.working.inverse()); }
  /// With the deviance in place of the working model's sum of squares, as mgcv's `bam` reports it.
  [[nodiscard]] double reported_score() const;
};

/// The score of the model itself, at the mode of its coefficients. An estimated log θ is the last parameter.
class LaplaceCriterion final : public Criterion {
 public:
  using Criterion::Criterion;
  double score(const Vector& rho) override;
  Slopes slopes() override;

 private:
  double score_of_mode(const Vector& rho);
  double gamma_score();
  [[nodiscard]] bool estimates_theta() const { return model_.rows.family().theta && !options_.family.theta; }

  std::optional<double> saturated_;  ///< At φ = 1 and the present θ.
  Vector position_;                  ///< The last mode that was found.
};

}  // namespace gamhal::fitter
