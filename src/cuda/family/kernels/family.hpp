// The working weights, working response and deviance, in one pass.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "hal/family_formulas.hpp"

namespace gamhal::cuda {

/// The most blocks, each of which leaves one part of each sum.
inline constexpr Index family_parts = 1024;
inline constexpr int family_sums = 5;

/// The views are those of FamilyInput and FamilyOutput. An absent one is empty.
struct FamilyJob {
  hal::FamilyForm form;
  DeviceView<const double> y, eta, prior_weights, offset;
  DeviceView<double> weights, response, mean, weight_slopes, scores, mean_slopes, start;
  DeviceView<double> deviance, pearson, skew, saturated, observations;
  double* parts;
  Reporter reporter;
};

cudaError_t evaluate_family(cudaStream_t stream, const FamilyJob& job);

}  // namespace gamhal::cuda
