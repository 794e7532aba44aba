// Tensor-core products of fp16 pairs, and their loads. Below, g = lane / 4 and t = lane % 4.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

/// C += A B, for A of 16 × 16 and B of 16 × 8. Each register holds two elements that are adjacent in k, from
///   a = A(g, 2t), A(g + 8, 2t), A(g, 2t + 8), A(g + 8, 2t + 8);   b0 = B(2t, g);   b1 = B(2t + 8, g).
/// C is laid out as in mma.cuh. The sum is truncated, not rounded.
__device__ __forceinline__ void mma_half_pairs(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                               std::uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/// Loads four 8 × 8 blocks of fp16 from shared memory. Lane 8 i + r passes the 16 bytes of line r of block i. Register
/// i gets elements 2t and 2t + 1 of line g, or if `Transposed`, element g of lines 2t and 2t + 1.
template <bool Transposed>
__device__ __forceinline__ void load_half_blocks(std::uint32_t (&out)[4], const void* line) {
  const auto address = shared_address_of(line);
  if constexpr (Transposed) {  // NOLINT(bugprone-branch-clone): the instructions differ.
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
                 : "r"(address)
                 : "memory");
  }
}

}  // namespace gamhal::cuda::ptx
