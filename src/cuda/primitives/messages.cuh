// Values that blocks send each other through global memory, each its own flag.
//
// A message starts as zeros, which stand for a NaN that nobody posts. So it costs one trip through the L2 cache, with
// no fence.
#pragma once

#include <limits>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::message {

/// A value travels with its bits flipped.
__device__ inline float flipped(float value) { return __int_as_float(~__float_as_int(value)); }
__device__ inline double flipped(double value) {
  return __hiloint2double(~__double2hiint(value), __double2loint(value));
}
__device__ inline bool is_pending(float message) { return __float_as_int(message) == 0; }
__device__ inline bool is_pending(double message) { return __double2hiint(message) == 0; }

/// The message for a value.
template <class T>
__device__ T carrying(T value) {
  return flipped(is_pending(flipped(value)) ? std::numeric_limits<T>::quiet_NaN() : value);
}

template <class T>
__device__ void post(T* target, T value) {
  ptx::store_relaxed(target, carrying(value));
}

/// `seen` is what was last loaded from the source.
template <class T>
__device__ T await(const T* source, T seen = 0) {
  while (is_pending(seen)) seen = ptx::load_relaxed(source);
  return flipped(seen);
}

}  // namespace gamhal::cuda::message
