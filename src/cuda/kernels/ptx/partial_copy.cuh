// Asynchronous copies that stop at the edge of a matrix, and a barrier for warps that run different code.
#pragma once

#include <cstdint>

#include "cuda/kernels/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

/// Starts copying the first `count` of `Width` aligned doubles from global to shared memory, and writes zeros for the
/// rest, which are not read. `Width` is 1 or 2. Unless `wanted`, it does nothing, and that costs no branch.
template <int Width>
__device__ __forceinline__ void copy_async_first(double* shared, const double* global, int count, bool wanted = true) {
  const auto target = shared_address_of(shared);
  if constexpr (Width == 2) {  // NOLINT(bugprone-branch-clone): the instructions differ.
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.cg.shared.global [%0], [%1], 16, %2; }" ::"r"(target),
        "l"(global), "r"(8 * count), "r"(static_cast<int>(wanted))
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], 8, %2; }" ::"r"(target),
        "l"(global), "r"(8 * count), "r"(static_cast<int>(wanted))
        : "memory");
  }
}

/// Like __syncthreads for a block of `Threads`, but whole warps may reach it from different places.
template <int Threads>
__device__ __forceinline__ void meet() {
  asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

}  // namespace gamhal::cuda::ptx
