// Exact decoding of E2M1 codes into pairs of 16-bit values, by moving bits.
//
// A word holds eight codes, and pair j of its decoding holds values j and j + 4. The order along K does not matter to a
// product, so long as both operands use the same.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

#include "cuda/primitives/ptx/pairs.cuh"
#include "hal/fp4_layout.hpp"

namespace gamhal::cuda::fp4 {

using Word = std::uint32_t;
using Pairs = Word[4];

constexpr Word twice(Word half) { return half * 0x10001U; }

__device__ __forceinline__ Word multiply_bf16(Word a, Word b) { return ptx::fma_bf16x2(a, b, twice(0x8000)); }

/// An E8M0 scale as bf16, twice.
__device__ __forceinline__ Word e8m0_pair(Word byte) {
  return byte == 255 ? twice(0x7fc0) : max(byte * twice(0x80), twice(0x40));
}

/// The scales of 32 adjacent values, which are four words of codes.
template <Fp4Format Format>
class Decoder;

template <>
class Decoder<Fp4Format::nvfp4> {
 public:
  /// The values come out divided by this, which is still exact and saves a multiplication.
  static constexpr float shortfall = 128;
  static constexpr Word shortfall_pair = twice(0x5800);

  __device__ explicit Decoder(Word two_bytes) {
    const __half2_raw scales = __nv_cvt_fp8x2_to_halfraw2(static_cast<std::uint16_t>(two_bytes), __NV_E4M3);
    factors_ = ptx::multiply_fp16x2(scales.x | Word{scales.y} << 16U, shortfall_pair);
  }

  /// With its magnitude in bits 9 to 11, a code is its value times 2⁻¹⁴.
  __device__ void operator()(int word, Word codes, Pairs& pairs) const {
    constexpr Word signs = 0x80808080;
    const Word even = ptx::select_bits(signs, codes << 4U, codes << 1U);
    const Word odd = ptx::select_bits(signs, codes, codes >> 3U);
    const Word placed[4] = {even << 8U, odd << 8U, even, odd};
    const Word factor = __byte_perm(factors_, 0, word < 2 ? 0x1010 : 0x3232);
#pragma unroll
    for (int j = 0; j < 4; ++j) pairs[j] = ptx::multiply_fp16x2(placed[j] & twice(0x8e00), factor);
  }

 private:
  Word factors_;
};

template <>
class Decoder<Fp4Format::mxfp4> {
 public:
  __device__ explicit Decoder(Word byte) : factor_(e8m0_pair(byte)) {}

  /// With its magnitude in bits 6 to 8, a code is its value times 2⁻¹²⁶. One integer product makes a copy of the code
  /// there, and another for the sign.
  __device__ void operator()(int /*word*/, Word codes, Pairs& pairs) const {
    constexpr Word two_to_126 = twice(0x7e80);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Word bytes = j < 2 ? codes : codes >> 8U;
      const Word copies = j % 2 == 0 ? (bytes & twice(0x0f)) * 0x1040U : (bytes & twice(0xf0)) * 0x104U;
      pairs[j] = multiply_bf16(multiply_bf16(copies & twice(0x81c0), two_to_126), factor_);
    }
  }

 private:
  Word factor_;
};

/// The E8M0 scale of a block whose largest magnitude is finite and has these bf16 bits.
__device__ __forceinline__ Word scale_for(Word largest) { return max((largest + 0x20U) >> 7U, 2U) - 2; }

/// silu(gate) times up, as fp16 bits.
__device__ __forceinline__ std::uint16_t gated(float gate, float up) {
  return __half_as_ushort(__float2half_rn(__fdividef(gate, 1 + __expf(-gate)) * up));
}

__device__ __forceinline__ std::uint16_t bf16_bits(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

}  // namespace gamhal::cuda::fp4
