// The quadratic approximation to the deviance about one θ, its centre. Solving it at any λ takes no pass over the rows.
#pragma once

#include "fit/columns.hpp"
#include "fit/penalties.hpp"

namespace gamhal::fitter {

/// The minimum of the approximate deviance plus θᵀSθ. Its vectors hold until a call at another λ changes the basis.
struct Solution {
  Vector lambda;
  Vector theta;
  Vector step;           ///< From the centre.
  double change = 0;     ///< In the deviance, from the centre.
  double penalty = 0;    ///< θᵀSθ.
  double gain = 0;       ///< How far the sum of the two has fallen.
  double log_ratio = 0;  ///< log |H| − log |S|₊, for H = XᵀWX + S.
};

class WorkingModel {
 public:
  WorkingModel(Workspace& work, PenaltyBasis& basis, Columns& columns);

  Penalties& penalties() { return penalties_; }
  [[nodiscard]] const Vector& centre() const { return centre_; }

  /// Takes the XᵀWX that `Columns` last formed.
  void take_gram();
  /// `scores` has minus half the slope of the deviance in each η.
  void set_centre(Vector theta, In scores);
  /// Makes the basis suit λ, as `solve` does.
  void adapt(const Vector& lambda);

  /// Absent if H is not positive definite.
  std::optional<Solution> solve(const Vector& lambda);

  // These use the H of the last `solve`.
  Table solve_for(const Table& right_sides);
  /// The caller may overwrite it, and `scratch` too.
  Out inverse();
  Out scratch() { return scratch_; }

 private:
  Workspace& work_;
  PenaltyBasis& basis_;
  Columns& columns_;
  Penalties penalties_;
  CholeskyPlan<double> cholesky_;
  Resident gram_, square_, scratch_;
  Vector centre_;
  Products products_;
  Vector descent_;  ///< `products_` in the basis.
};

}  // namespace gamhal::fitter
