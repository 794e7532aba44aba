// A made-up model, for timing.
#pragma once

#include "model.hpp"

namespace gam {

/// Poisson counts whose log mean is a sum of eight smooth functions, each of one uniform covariate and each fitted by a
/// cubic P-spline of 32 coefficients. This rank's rows go to the device a chunk at a time. The seed is fixed.
Model simulate(gamhal::Device& device, const Ranks& ranks, Index rows);

}  // namespace gam
