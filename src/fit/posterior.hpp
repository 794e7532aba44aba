// From the optimum to the degrees of freedom, the scale and the covariances.
#pragma once

#include "fit/methods.hpp"
#include "fit/runaway.hpp"

namespace gamhal::fitter {

/// What `predict` needs beyond the public fields of a Fit.
struct Predictor {
  SplitCovariance covariance;  ///< Without a spread it has no `rest` either, since that is `Fit::covariance`.
  Table correction;
};

/// All of a Fit but its warnings and its count of iterations. It uses up the model.
Fit conclude(const Model& model, Optimum optimum, Limits& limits, const FitOptions& options);

}  // namespace gamhal::fitter
