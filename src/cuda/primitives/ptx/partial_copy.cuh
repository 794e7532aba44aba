// Asynchronous copies that stop at the edge of a matrix.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

/// Starts copying the first `count` of `Width` aligned elements from global to shared memory, and writes zeros for the
/// rest, which are not read. They take 8 or 16 bytes. Unless `wanted`, it does nothing, and that costs no branch.
template <int Width, class T>
__device__ __forceinline__ void copy_async_first(T* shared, const T* global, int count, bool wanted = true) {
  constexpr int size = sizeof(T);
  static_assert(Width * size == 8 || Width * size == 16);
  const auto target = shared_address_of(shared);
  if constexpr (Width * size == 16) {  // NOLINT(bugprone-branch-clone): the instructions differ.
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.cg.shared.global [%0], [%1], 16, %2; }" ::"r"(target),
        "l"(global), "r"(size * count), "r"(static_cast<int>(wanted))
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], 8, %2; }" ::"r"(target),
        "l"(global), "r"(size * count), "r"(static_cast<int>(wanted))
        : "memory");
  }
}

}  // namespace gamhal::cuda::ptx
