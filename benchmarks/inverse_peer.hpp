// The vendor's ways from a Cholesky factor to the inverse, called directly.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Milliseconds from L to A⁻¹: the fastest of potri, and trsm on the identity followed by syrk or gemm. One triangle of
/// the result is enough.
double time_peer_inverse(Bench& bench, const DeviceMatrix<double>& a);

}  // namespace gamhal::bench
