// How the blocks of one launch take their tasks and wait for each other.
//
// Tasks are numbered so that each depends on lower numbers only, and a block takes the next number when it starts. So
// it only ever waits for blocks that are already running: no co-residency is assumed, and nothing can deadlock.
#pragma once

#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::tile {

/// The value that the first warp finds, for the whole block, which is synchronized.
template <class Find>
__device__ __forceinline__ int from_first_warp(const Find& find) {
  __shared__ int slot;
  __syncthreads();
  if (warp_id() == 0) {
    const int value = find();
    if (lane_id() == 0) slot = value;
  }
  __syncthreads();
  return slot;
}

/// The counter's value before this block raised it.
__device__ __forceinline__ int take_ticket(int* counter) {
  return from_first_warp([&] { return lane_id() == 0 ? atomicAdd(counter, 1) : 0; });
}

/// By a warp: waits until one counter reaches `one_least` and the other `other_least`, and gives the smaller value
/// seen. What was published with them is then visible to the warp.
__device__ __forceinline__ int wait_in_warp(const int* one, int one_least, const int* other, int other_least) {
  const bool even = lane_id() % 2 == 0;
  int seen = 0;
  do {
    seen = ptx::load_acquire(even ? one : other);
  } while (!__all_sync(all_lanes, seen >= (even ? one_least : other_least)));
  __syncwarp();
  return min(seen, __shfl_xor_sync(all_lanes, seen, 1));
}

/// The same for the block.
__device__ __forceinline__ int wait_for(const int* one, int one_least, const int* other, int other_least) {
  return from_first_warp([&] { return wait_in_warp(one, one_least, other, other_least); });
}

/// Synchronizes the block, and publishes what it has written. The warp of `thread` pays for the fence.
__device__ __forceinline__ void publish(int* counter, int value, int thread = 0) {
  __syncthreads();
  if (thread_id() == thread) ptx::store_release(counter, value);
}

}  // namespace gamhal::cuda::tile
