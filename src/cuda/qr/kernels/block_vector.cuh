// A vector in any memory, on which all the threads of a block work.
#pragma once

#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {

inline constexpr int max_threads = 1024;

/// A block in which each thread has about `share` of the rows.
inline int threads_for(Index rows, Index share) {
  int threads = warp_size;
  while (threads < max_threads && threads * share < rows) threads *= 2;
  return threads;
}

template <class T, class Op = Sum>
__device__ T reduce(T value, Op op = {}) {
  return blockDim.x == warp_size ? warp_reduce(value, op) : block_reduce(value, op);
}

template <class T>
struct Vector {
  T* data;
  Index stride;

  __device__ T& operator[](Index i) const { return data[i * stride]; }
};

template <class T>
__device__ Vector<T> column_of(DeviceView<T> v, Index j, Index member) {
  return {v.address(0, j, member), v.row_stride};
}

/// The power of two that brings the largest of x[first..end) near 1.
template <class T>
__device__ int shift_for(Vector<const T> x, Index first, Index end) {
  int field = 0;
  for (Index i = first + thread_id(); i < end; i += blockDim.x) field = max(field, exponent_field(x[i]));
  return shift_to<T>(0, reduce(field, Larger{}));
}

}  // namespace gamhal::cuda::qr
