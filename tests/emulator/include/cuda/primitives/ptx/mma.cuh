// Stands in for the header of this name in src.
#pragma once

#include <cstdint>

#include "emulator/mma.hpp"

namespace gamhal::cuda::ptx {

inline void mma_8x8x4(double& c0, double& c1, double a, double b) {
  double c[2] = {c0, c1};
  emulator::mma<8, 4, 1>(c, &a, &b);
  c0 = c[0];
  c1 = c[1];
}

inline void mma_16x8x8(double (&c)[4], const double (&a)[4], const double (&b)[2]) { emulator::mma<16, 8, 1>(c, a, b); }

inline void mma_16x8x16(double (&c)[4], const double (&a)[8], const double (&b)[4]) {
  emulator::mma<16, 16, 1>(c, a, b);
}

inline void mma_16x8x8(float (&c)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  const auto tf32 = [](std::uint32_t bits) { return __uint_as_float(bits & ~0x1fffU); };
  const float left[4] = {tf32(a[0]), tf32(a[1]), tf32(a[2]), tf32(a[3])};
  const float right[2] = {tf32(b[0]), tf32(b[1])};
  emulator::mma<16, 8, 1>(c, left, right);
}

}  // namespace gamhal::cuda::ptx
