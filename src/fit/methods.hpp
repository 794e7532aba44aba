// The outer iteration of each Method.
#pragma once

#include "fit/criterion.hpp"

namespace gamhal::fitter {

/// The rows stand at the coefficients, and the working model holds the factor of H for the covariance.
struct Optimum {
  Vector lambda;
  Vector coefficients;
  double score = 0;
  double scale = 1;  ///< The one that minimizes the score.
  double deviance = 0;
  Table correction;  ///< U, where U Uᵀ is what the uncertainty in ρ adds to the covariance of β.
  Table hessian;     ///< The score's, in ρ.
  int steps = 0;
};

/// `iterations` counts on from its value. May throw `Runaway`.
Optimum optimize(const Model& model, const Smoothing& smoothing, const FitOptions& options, Index unpenalized,
                 int& iterations);

}  // namespace gamhal::fitter
