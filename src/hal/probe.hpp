// The right-hand side with which the mixed-precision solve tests that A is positive definite.
//
// While their curvature is positive, conjugate gradients never shrink the residual's component along an eigenvector
// whose eigenvalue is not. The caller's b may have no such component. A random vector has.
#pragma once

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal::hal {

/// Uniform on [−1, 1), by the SplitMix64 hash.
constexpr double probe_entry(Index row) {
  std::uint64_t bits = 0x9e3779b97f4a7c15U * static_cast<std::uint64_t>(row + 1);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return static_cast<double>(static_cast<Index>((bits ^ (bits >> 31U)) >> 11U)) * 0x1p-52 - 1;
}

}  // namespace gamhal::hal
