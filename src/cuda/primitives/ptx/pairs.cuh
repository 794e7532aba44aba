// Arithmetic on pairs of fp16 or bf16 values, as bits. Subnormals are kept.
#pragma once

#include <cstdint>

namespace gamhal::cuda::ptx {

/// The bits of `a` where `mask` has ones, and of `b` elsewhere. The compiler would often make two instructions of this.
__device__ __forceinline__ std::uint32_t select_bits(std::uint32_t mask, std::uint32_t a, std::uint32_t b) {
  std::uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, 0xe2;" : "=r"(result) : "r"(a), "r"(mask), "r"(b));
  return result;
}

__device__ __forceinline__ std::uint32_t multiply_fp16x2(std::uint32_t a, std::uint32_t b) {
  std::uint32_t result = 0;
  asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

/// a b + c, rounded once.
__device__ __forceinline__ std::uint32_t fma_bf16x2(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result = 0;
  asm volatile("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

/// The larger magnitude with some sign, or NaN if either value is. Needs compute capability 8.6.
__device__ __forceinline__ std::uint32_t larger_bf16x2(std::uint32_t a, std::uint32_t b) {
  std::uint32_t result = 0;
  asm("max.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

/// C += A B, for A of 16 × 16 and B of 16 × 8. With g = lane / 4 and t = lane % 4, the lane's pairs start at
///   a = A(g, 2t), A(g + 8, 2t), A(g, 2t + 8), A(g + 8, 2t + 8);   b0 = B(2t, g), b1 = B(2t + 8, g);
/// and c is as in mma.cuh.
__device__ __forceinline__ void mma_bf16(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                         std::uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

}  // namespace gamhal::cuda::ptx
