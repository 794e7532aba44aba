// Barriers between some of a block's warps. `threads` counts both those that wait and those that only arrive.
#pragma once

namespace gamhal::cuda::ptx {

/// Shows what this warp has written to those that wait, and goes on.
template <int Barrier>
__device__ __forceinline__ void arrive_at(int threads) {
  asm volatile("bar.arrive %0, %1;" ::"n"(Barrier), "r"(threads) : "memory");
}

template <int Barrier>
__device__ __forceinline__ void wait_at(int threads) {
  asm volatile("bar.sync %0, %1;" ::"n"(Barrier), "r"(threads) : "memory");
}

/// With these a block holds all 16 barriers, of which a multiprocessor has 64.
__device__ __forceinline__ void arrive_at(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

__device__ __forceinline__ void wait_at(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

}  // namespace gamhal::cuda::ptx
