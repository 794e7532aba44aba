// Streaming operands, and starting a kernel early. Below compute capability 9.0 `store_matrices` does not compile, and
// no kernel starts early.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

/// Like `copy_async_16`, and brings the rest of the line into the L2 cache.
__device__ __forceinline__ void copy_async_streaming(void* shared, const void* global, bool valid) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address_of(shared)), "l"(global),
               "r"(valid ? 16 : 0)
               : "memory");
}

/// A store to global memory that is the first to leave the caches.
// NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes it.
__device__ __forceinline__ void store_streaming(double* global, double value) {
  asm volatile("st.global.cs.f64 [%0], %1;" ::"l"(global), "d"(value) : "memory");
}

/// Stores four 8 × 8 matrices of 16-bit values. A lane holds pair lane % 4 of row lane / 4 of each, and gives the
/// address of row lane % 8 of matrix lane / 8.
__device__ __forceinline__ void store_matrices(SharedAddress row, const std::uint32_t (&pairs)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(pairs[0]),
               "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

/// Lets the next kernel start early, if it was launched with programmatic stream serialization.
__device__ __forceinline__ void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// In such a kernel, waits until the one before has ended and its writes can be seen.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace gamhal::cuda::ptx
