// What is reported of a fit.
#pragma once

#include "reml.hpp"
#include "report.hpp"

namespace gam {

struct Fit {
  Scored result;
  std::vector<Term> terms;
  Vector beta;
  Vector edf;        ///< Of each coefficient.
  Vector variances;  ///< diag(H⁻¹).
  double scale = 1;  ///< For a gaussian model, the deviance over the residual degrees of freedom.
  int steps = 0;
  double seconds = 0;
};

void report_fit(const Model& model, const std::string& family, const Fit& fit, examples::Report& report);

/// `fitted` is from `Pirls::fitted`.
void write_fitted(const Model& model, const Fit& fit, const Dense& fitted, const std::string& path);

}  // namespace gam
