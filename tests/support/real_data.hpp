// The real problems under $GAMHAL_DATA. Each is read once. Without the folder, the case is skipped.
#pragma once

#include <string>
#include <vector>

#include "gamhal/matrix.hpp"

namespace gamhal::test {

/// A GAM at the optimum that mgcv found.
struct FittedGam {
  std::string name;
  Matrix<double> hessian;
  Matrix<double> gradient;
  Matrix<double> coefficients;  ///< Solves the system.
  double logdet = 0;
  double scaled_condition = 0;  ///< Of the Hessian with unit diagonal.
};

const std::vector<FittedGam>& fitted_gams();

/// XᵀWX + factor · Σ λₖ Sₖ, from the model's own X and penalties.
Matrix<double> rebuilt_hessian(const FittedGam& gam, double factor);

/// From the Harwell-Boeing collection.
struct CollectedMatrix {
  std::string name;
  Matrix<double> a;
  double logdet = 0;
};

const std::vector<CollectedMatrix>& collected_matrices();

}  // namespace gamhal::test
