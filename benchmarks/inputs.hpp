// Seeded inputs, made on the device. Symmetric matrices have both triangles.
#pragma once

#include <cstdint>

#include "harness.hpp"

namespace gamhal::bench {

DeviceMatrix<double> standard_normal(Bench& bench, Index rows, Index cols = 1, Index batch = 1, std::uint64_t seed = 1);

DeviceMatrix<float> rounded_to_float(Bench& bench, const DeviceMatrix<double>& source);

/// G Gᵀ / n + 0.01 I, for a standard normal G of n × n.
DeviceMatrix<double> wishart(Bench& bench, Index n, Index batch = 1);

/// Eigenvalues geometric from 1 to 1 / `condition`. The eigenvectors are the Hartley basis, with rows and columns
/// shuffled, so the matrix is dense, its diagonal is nearly constant, and scaling does not help.
DeviceMatrix<double> planted_spectrum(Bench& bench, Index n, double condition);

/// BᵀB + S, for a cubic k × k tensor P-spline at 10 k² uniform points, with second differences along both axes.
DeviceMatrix<double> pspline_hessian(Bench& bench, Index k);

}  // namespace gamhal::bench
