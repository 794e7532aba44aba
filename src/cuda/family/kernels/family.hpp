// The working weights, working response and deviance, in one pass.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// The most blocks, each of which leaves one part of the deviance.
inline constexpr Index deviance_parts = 1024;

/// The views are those of FamilyInput and FamilyOutput. An absent one is empty.
struct FamilyJob {
  enum class Link : std::uint8_t { identity, logit, log };

  Link link;
  DeviceView<const double> y, eta, prior_weights, offset;
  DeviceView<double> weights, response, deviance, mean, weight_slopes;
  double least_variance;
  double* parts;
  Reporter reporter;
};

cudaError_t evaluate_family(cudaStream_t stream, const FamilyJob& job);

}  // namespace gamhal::cuda
