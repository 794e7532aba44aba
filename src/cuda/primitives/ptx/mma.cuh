// Warp-wide tensor-core products. Below, g = lane / 4 and t = lane % 4.
#pragma once

#include <cstdint>

namespace gamhal::cuda::ptx {

/// C += A B, for A of 8 × 4 and B of 4 × 8. The lane holds A(g, t), B(t, g), C(g, 2t) and C(g, 2t + 1).
__device__ __forceinline__ void mma_8x8x4(double& c0, double& c1, double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c0), "+d"(c1)
      : "d"(a), "d"(b));
}

/// C += A B, for A of 16 × 8 and B of 8 × 8. The lane holds
///   a = A(g, t), A(g + 8, t), A(g, t + 4), A(g + 8, t + 4);   b = B(t, g), B(t + 4, g);
///   c = C(g, 2t), C(g, 2t + 1), C(g + 8, 2t), C(g + 8, 2t + 1).
__device__ __forceinline__ void mma_16x8x8(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
  mma_8x8x4(c[0], c[1], a[0], b[0]);
  mma_8x8x4(c[2], c[3], a[1], b[0]);
  mma_8x8x4(c[0], c[1], a[2], b[1]);
  mma_8x8x4(c[2], c[3], a[3], b[1]);
#endif
}

/// The same for A of 16 × 16 and B of 16 × 8, whose further elements follow in the same order.
__device__ __forceinline__ void mma_16x8x16(double (&c)[4], const double (&a)[8], const double (&b)[4]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %10, %11}, "
      "{%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]), "d"(b[0]), "d"(b[1]),
        "d"(b[2]), "d"(b[3]));
#else
  mma_16x8x8(c, {a[0], a[1], a[2], a[3]}, {b[0], b[1]});
  mma_16x8x8(c, {a[4], a[5], a[6], a[7]}, {b[2], b[3]});
#endif
}

/// As `mma_16x8x8`, in TF32: the operands are fp32 bits, whose low 13 are ignored. The sum is truncated, not rounded.
__device__ __forceinline__ void mma_16x8x8(float (&c)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace gamhal::cuda::ptx
