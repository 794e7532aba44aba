// Stands in for the header of this name in src.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "emulator/mma.hpp"

namespace emulator {

template <bool Bfloat>
float half_of(std::uint32_t pair, int which) {
  const auto bits = static_cast<std::uint16_t>(pair >> 16 * which);
  return Bfloat ? __uint_as_float(std::uint32_t{bits} << 16) : __half2float(__half(__half_raw{bits}));
}

template <class Half>
std::uint32_t pair_of(const Half& half) {
  return half(0) | std::uint32_t{half(1)} << 16;
}

template <bool Bfloat>
void mma_pairs(float* c, const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
  float left[8];
  float right[4];
  for (int e = 0; e < 8; ++e) left[e] = half_of<Bfloat>(a[e / 2], e % 2);
  for (int e = 0; e < 4; ++e) right[e] = half_of<Bfloat>(e < 2 ? b0 : b1, e % 2);
  mma<16, 16, 2>(c, left, right);
}

}  // namespace emulator

namespace gamhal::cuda::ptx {

inline std::uint32_t select_bits(std::uint32_t mask, std::uint32_t a, std::uint32_t b) {
  return (a & mask) | (b & ~mask);
}

inline std::uint32_t multiply_fp16x2(std::uint32_t a, std::uint32_t b) {
  return emulator::pair_of([&](int h) {
    return __half_as_ushort(__float2half_rn(emulator::half_of<false>(a, h) * emulator::half_of<false>(b, h)));
  });
}

inline std::uint32_t fma_bf16x2(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return emulator::pair_of([&](int h) {
    const auto value = [h](std::uint32_t pair) -> double { return emulator::half_of<true>(pair, h); };
    return __bfloat16_as_ushort(__double2bfloat16(std::fma(value(a), value(b), value(c))));
  });
}

inline std::uint32_t larger_bf16x2(std::uint32_t a, std::uint32_t b) {
  return emulator::pair_of([&](int h) {
    const std::uint32_t larger = max(a >> 16 * h & 0x7fff, b >> 16 * h & 0x7fff);
    return static_cast<std::uint16_t>(larger > 0x7f80 ? 0x7fff : larger | ((a ^ b) >> 16 * h & 0x8000));
  });
}

inline void mma_bf16(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
  emulator::mma_pairs<true>(c, a, b0, b1);
}

}  // namespace gamhal::cuda::ptx
