// Stands in for the header of this name in src. The estimates have no more bits than it promises.
#pragma once

#include <cfloat>

#include "emulator/arithmetic.hpp"

namespace gamhal::cuda::ptx {

/// The instruction reads and writes only the high word.
inline double rsqrt_estimate(double x) {
  const auto high_word = [](double value) { return __hiloint2double(__double2hiint(value), 0); };
  return high_word(rsqrt(std::abs(x) < DBL_MIN ? std::copysign(0.0, x) : high_word(x)));
}

inline float rsqrt_estimate(float x) {
  return __uint_as_float(__float_as_uint(rsqrtf(std::abs(x) < FLT_MIN ? std::copysign(0.0F, x) : x)) & ~1U);
}

}  // namespace gamhal::cuda::ptx
