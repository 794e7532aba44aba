// A warpgroup is four adjacent warps. Its registers, and its asynchronous products with A in registers. Needs sm_90a.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/streaming.cuh"

namespace gamhal::cuda::ptx {

/// Sets the registers of each of the warpgroup's threads, out of those that the block was launched with.
template <int Count>
__device__ __forceinline__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ __forceinline__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Comes between writing a product's registers and starting it.
__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

/// Closes a group of products.
__device__ __forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until at most `Pending` groups are running.
template <int Pending>
__device__ __forceinline__ void wait_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving a use of the sums across this point.
template <int Count>
__device__ __forceinline__ void pin_sums(float (&sums)[Count]) {
#pragma unroll
  for (int e = 0; e < Count; ++e) asm volatile("" : "+f"(sums[e])::"memory");
}

/// Makes the compiler finish an operand before this point.
__device__ __forceinline__ void pin_operand(std::uint32_t (&pairs)[4]) {
#pragma unroll
  for (std::uint32_t& pair : pairs) asm volatile("" : "+r"(pair)::"memory");
}

// clang-format off
#define GAMHAL_SLOTS_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define GAMHAL_SLOTS_32 GAMHAL_SLOTS_16 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define GAMHAL_SLOTS_64 GAMHAL_SLOTS_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define GAMHAL_SLOTS_128 GAMHAL_SLOTS_64 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95" \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define GAMHAL_SUMS_4(i) "+f"(c[i]), "+f"(c[(i) + 1]), "+f"(c[(i) + 2]), "+f"(c[(i) + 3])
#define GAMHAL_SUMS_16(i) GAMHAL_SUMS_4(i), GAMHAL_SUMS_4((i) + 4), GAMHAL_SUMS_4((i) + 8), GAMHAL_SUMS_4((i) + 12)
#define GAMHAL_SUMS_32(i) GAMHAL_SUMS_16(i), GAMHAL_SUMS_16((i) + 16)
#define GAMHAL_SUMS_64(i) GAMHAL_SUMS_32(i), GAMHAL_SUMS_32((i) + 32)
#define GAMHAL_SUMS_128(i) GAMHAL_SUMS_64(i), GAMHAL_SUMS_64((i) + 64)
#define GAMHAL_PRODUCT_OF(types, n, count, inputs)                                                                \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." types " {" GAMHAL_SLOTS_##count "}, " inputs     \
               ", 1, 1, 1, 0;" : GAMHAL_SUMS_##count(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor))
#define GAMHAL_PRODUCT(n, count, inputs)                                               \
  if constexpr (Count == (count) && Bfloat) GAMHAL_PRODUCT_OF("bf16.bf16", n, count, inputs); \
  if constexpr (Count == (count) && !Bfloat) GAMHAL_PRODUCT_OF("f16.f16", n, count, inputs)
// clang-format on

/// Starts C += A Bᵀ in fp16 or bf16, for A of 64 × 16 and B of 2 Count × 16. Each warp holds 16 rows of A and of C, as
/// in `mma_bf16`, with four sums for each 8 columns.
///
/// B is 16 columns of a tile that is aligned to 1024 bytes and has rows of 128. The 16-byte chunk j of its row i is
/// stored in place j ^ (i % 8). `b` is the address of B's first chunk, divided by 16.
template <bool Bfloat, int Count>
__device__ __forceinline__ void start_product(float (&c)[Count], const std::uint32_t (&a)[4], std::uint32_t b) {
  static_assert(Count == 16 || Count == 32 || Count == 64 || Count == 128);
  constexpr std::uint64_t swizzle_128 = std::uint64_t{1} << 62U;
  constexpr std::uint64_t eight_rows = std::uint64_t{1024 / 16} << 32U;
  const std::uint64_t descriptor = swizzle_128 | eight_rows | b;
  GAMHAL_PRODUCT(32, 16, "{%16, %17, %18, %19}, %20");
  GAMHAL_PRODUCT(64, 32, "{%32, %33, %34, %35}, %36");
  GAMHAL_PRODUCT(128, 64, "{%64, %65, %66, %67}, %68");
  GAMHAL_PRODUCT(256, 128, "{%128, %129, %130, %131}, %132");
}

}  // namespace gamhal::cuda::ptx
