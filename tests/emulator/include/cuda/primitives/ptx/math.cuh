// Stands in for the header of this name in src. The estimates have no more bits than it promises.
#pragma once

#include "emulator/arithmetic.hpp"

namespace gamhal::cuda::ptx {

/// The instruction reads and writes only the high word.
inline double rsqrt_estimate(double x) {
  const auto high_word = [](double value) { return __hiloint2double(__double2hiint(value), 0); };
  const double y = rsqrt(emulator::flushed(high_word(x)));
  return std::isnan(y) ? __hiloint2double(emulator::gpu_nan_bits, 0) : high_word(y);
}

inline float rsqrt_estimate(float x) {
  const float y = rsqrtf(emulator::flushed(x));
  return __uint_as_float(std::isnan(y) ? emulator::gpu_nan_bits : __float_as_uint(y) & ~1U);
}

}  // namespace gamhal::cuda::ptx
