// A thread's place in its block, and reductions whose order is fixed.
#pragma once

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {

inline constexpr unsigned all_lanes = 0xffffffffU;

__device__ __forceinline__ int thread_id() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int lane_id() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ __forceinline__ int warp_id() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ __forceinline__ Index grid_thread_id() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ __forceinline__ Index grid_threads() { return Index{gridDim.x} * blockDim.x; }

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

/// The larger value, or NaN if either is.
struct Largest {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return (a > b || isnan(a)) ? a : b;
  }
};

/// Combines the values of each aligned group of `Width` lanes, and gives all of them the result.
template <int Width = warp_size, class T, class Op = Sum>
__device__ __forceinline__ T warp_reduce(T value, Op op = {}) {
#pragma unroll
  for (int distance = Width / 2; distance > 0; distance /= 2) {
    value = op(value, __shfl_xor_sync(all_lanes, value, distance));
  }
  return value;
}

/// Combines the values of all the block's threads, and gives all of them the result.
template <class T, class Op = Sum>
__device__ T block_reduce(T value, Op op = {}) {
  __shared__ T parts[warp_size];
  value = warp_reduce(value, op);
  __syncthreads();
  if (lane_id() == 0) parts[warp_id()] = value;
  __syncthreads();
  value = parts[0];
  for (unsigned warp = 1; warp < blockDim.x / warp_size; ++warp) value = op(value, parts[warp]);
  return value;
}

}  // namespace gamhal::cuda
