// One member's factors, and the triangular solves with them. All arithmetic is in fp64, whatever the storage.
#pragma once

#include <type_traits>

#include "cuda/pivoted_qr/kernels/kernels.hpp"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::pivoted_qr {

__device__ __forceinline__ int block_threads() { return static_cast<int>(blockDim.x); }

/// For k from −1022 to 1023.
__device__ __forceinline__ double power_of_two(int k) { return __hiloint2double((k + 1023) << 20, 0); }
/// −1023 for zero.
__device__ __forceinline__ int exponent_of(double x) { return ((__double2hiint(x) >> 20) & 0x7ff) - 1023; }
/// The power of two that brings a number of this exponent near 1.
__device__ __forceinline__ int shift_for(int exponent) { return -max(-1022, min(1022, exponent)); }
inline constexpr int exponent_of_zero = -1023;
inline constexpr int exponent_of_infinity = 1024;

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

/// As `warp_reduce`, for a width that is not a constant.
template <class T, class Op = Sum>
__device__ __forceinline__ T reduce_lanes(T value, int lanes, Op op = {}) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = op(value, __shfl_xor_sync(all_lanes, value, distance));
  }
  return value;
}

/// As `block_reduce`, but quicker for one warp and for many.
template <class T, class Op = Sum>
__device__ T reduce(T value, Op op = {}) {
  __shared__ T parts[warp_size];
  value = warp_reduce(value, op);
  __syncthreads();
  const int warps = block_threads() / warp_size;
  if (warps == 1) return value;
  if (lane_id() == 0) parts[warp_id()] = value;
  __syncthreads();
  const T neutral = std::is_same_v<Op, Sum> ? T{} : parts[0];
  return warp_reduce(lane_id() < warps ? parts[lane_id()] : neutral, op);
}

template <class T>
struct Vector {
  T* data;
  Index stride = 1;

  __device__ T& operator[](Index i) const { return data[i * stride]; }
};

template <class T>
struct Member : Records {
  T* data;
  Index row_stride;
  Index col_stride;
  int rows;
  int cols;

  __device__ Member(DeviceView<T> work, const Records& all, Index k)
      : Records{all.ranks + k,
                all.order + k * work.cols,
                all.shifts + k * work.cols,
                all.steps + k * work.cols,
                all.norms + k * work.cols,
                all.left + k * work.cols,
                all.diagonal + k * work.cols},
        data(work.address(0, 0, k)),
        row_stride(work.row_stride),
        col_stride(work.col_stride),
        rows(static_cast<int>(work.rows)),
        cols(static_cast<int>(work.cols)) {}

  [[nodiscard]] __device__ Vector<T> column(int j) const { return {data + j * col_stride, row_stride}; }
};

/// H = I − weight · u uᵀ, which takes the pivot's column from row `top` down to β e₁.
template <class T>
struct Reflector {
  Vector<T> tail;
  int top;
  double head;
  double weight;

  __device__ Reflector(Vector<T> column, int step, double beta)
      : tail(column), top(step), head(column[step] - beta), weight(-1 / (beta * head)) {}

  __device__ double operator[](int i) const { return i == top ? head : tail[i]; }
};

/// How the items of a list are dealt to groups of `lanes` adjacent threads, in one block or in several.
struct Share {
  int lanes;
  int block = 0;
  int blocks = 1;

  [[nodiscard]] __device__ int lane() const { return lane_id() & (lanes - 1); }

  /// Calls `visit(item, valid)` on whole warps, so that it may shuffle. An item that is not valid is the last one.
  template <class Visit>
  __device__ __forceinline__ void for_each(int first, int end, const Visit& visit) const {
    const int bits = __ffs(lanes) - 1;
    const int stride = blocks * block_threads() >> bits;
    for (int base = first + ((block * block_threads() + warp_id() * warp_size) >> bits); base < end; base += stride) {
      const int item = base + (lane_id() >> bits);
      visit(min(item, end - 1), item < end);
    }
  }
};

/// Replaces the kept columns' entries of v, in pivot order, by R⁻¹ v, 32 at a time. A row that comes to at most `noise`
/// counts as zero. It synchronizes the block before and after.
template <class T, class V>
__device__ void back_substitute(const Member<T>& r, int rank, Vector<V> v, double noise = 0) {
  __shared__ double unknowns[warp_size];
  __shared__ int columns[warp_size];
  for (int first = (rank - 1) & -warp_size; first >= 0; first -= warp_size) {
    const int width = min(rank - first, warp_size);
    __syncthreads();
    if (warp_id() == 0) {
      const int i = first + min(lane_id(), width - 1);
      const int own = r.order[i];
      const double inverse = 1 / r.diagonal[i];
      double y = v[own];
      const auto unknown = [&] { return fabs(y) <= noise ? 0 : y * inverse; };
#pragma unroll 8
      for (int j = width - 1; j > 0; --j) {
        const double entry = r.column(__shfl_sync(all_lanes, own, j))[i];
        const double solved = __shfl_sync(all_lanes, unknown(), j);
        if (lane_id() < j) y = fma(-solved, entry, y);
      }
      __syncwarp();
      unknowns[lane_id()] = unknown();
      columns[lane_id()] = own;
      if (lane_id() < width) v[own] = static_cast<V>(unknown());
    }
    __syncthreads();
    for (int i = thread_id(); i < first; i += block_threads()) {
      double sum = 0;
#pragma unroll 8
      for (int j = 0; j < width; ++j) sum = fma(unknowns[j], double{r.column(columns[j])[i]}, sum);
      v[r.order[i]] = static_cast<V>(v[r.order[i]] - sum);
    }
  }
  __syncthreads();
}

/// The same with R⁻ᵀ.
template <class T, class V>
__device__ void forward_substitute(const Member<T>& r, int rank, Vector<V> v) {
  __shared__ double unknowns[warp_size];
  for (int first = 0; first < rank; first += warp_size) {
    const int width = min(rank - first, warp_size);
    __syncthreads();
    if (warp_id() == 0) {
      const int j = first + min(lane_id(), width - 1);
      const int own = r.order[j];
      const double inverse = 1 / r.diagonal[j];
      double y = v[own];
#pragma unroll 8
      for (int i = 0; i + 1 < width; ++i) {
        const double entry = r.column(own)[first + i];
        const double solved = __shfl_sync(all_lanes, y * inverse, i);
        if (lane_id() > i) y = fma(-solved, entry, y);
      }
      __syncwarp();
      unknowns[lane_id()] = y * inverse;
      if (lane_id() < width) v[own] = static_cast<V>(y * inverse);
    }
    __syncthreads();
    constexpr int lanes = 4;
    const Share share{lanes};
    share.for_each(first + warp_size, rank, [&](int j, bool valid) {
      const int own = r.order[j];
      double sum = 0;
#pragma unroll
      for (int i = 0; i < warp_size; i += lanes) {
        sum = fma(unknowns[i + share.lane()], double{r.column(own)[first + i + share.lane()]}, sum);
      }
      sum = warp_reduce<lanes>(sum);
      if (valid && share.lane() == 0) v[own] = static_cast<V>(v[own] - sum);
    });
  }
  __syncthreads();
}

}  // namespace gamhal::cuda::pivoted_qr
