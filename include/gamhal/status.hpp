// Error codes, and the outcome of one member of a batch.
#pragma once

#include "gamhal/view.hpp"

namespace gamhal {

enum class Errc {
  invalid_argument = 1,   ///< A shape, stride, pointer or option is wrong, or calls came in the wrong order.
  not_finite,             ///< The input holds NaN or infinity, or the result overflows.
  not_positive_definite,  ///< A Cholesky pivot is not positive.
  rank_deficient,         ///< A column depends on the ones before it.
  not_converged,          ///< An iteration missed its tolerance.
  out_of_memory,          ///< On the device or on the host.
  device_unavailable,     ///< Built without CUDA, no driver, no such device, or a child forked after CUDA started.
  device_lost,            ///< CUDA cannot be used again in this process.
  backend_failure,        ///< Any other failure of CUDA or its libraries.
};

/// Stands for "does not apply" in a member, pivot or call index.
inline constexpr Index no_index = -1;

struct MemberStatus {
  Errc code{};             ///< Zero for a sound member.
  Index pivot = no_index;  ///< The first failing pivot or column.

  [[nodiscard]] constexpr bool ok() const { return code == Errc{}; }
  friend constexpr bool operator==(const MemberStatus&, const MemberStatus&) = default;
};

}  // namespace gamhal
