// The REML score, as mgcv defines it, and its minimum over log λ.
#pragma once

#include "pirls.hpp"

namespace gam {

struct Scored {
  Mode mode;
  double score = 0;
  double scale = 1;  ///< The φ that minimizes the score.
  int iterations = 0;
};

/// After either call, `pirls` stands at the result.
class Reml {
 public:
  Reml(const Model& model, const Penalties& penalties, Pirls& pirls);

  Scored at(const Vector& lambda);
  /// Prints a line for each iteration on standard error.
  Scored minimize();

 private:
  /// The gradient is exact. The Hessian holds the weights fixed, so it is exact for a gaussian model.
  Expansion expand(const Scored& point);
  /// Shortens the step in log λ until the score falls. False if it never does.
  bool descend(Scored& point, Vector step);

  const Model& model_;
  const Penalties& penalties_;
  Pirls& pirls_;
  double saturated_;
  double null_space_;   ///< The dimension of that of S.
  double residual_df_;  ///< Observations beyond it.
};

}  // namespace gam
