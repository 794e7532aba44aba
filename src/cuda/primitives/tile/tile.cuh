// The 64 × 64 tile in shared memory, and its copies to and from global memory.
#pragma once

#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/tile/shape.hpp"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::tile {

/// Columns of `side` rows in shared memory. One pack of padding puts the lanes of a fragment load in distinct banks.
template <class T>
struct Columns {
  static constexpr int stride = side + pack_size<T>;
  T* data;

  __device__ T& operator()(int row, int col) const { return data[row + col * stride]; }
  /// The part whose corner is (row, col).
  [[nodiscard]] __device__ Columns at(int row, int col) const { return {data + row + col * stride}; }
  /// The columns from `col` on.
  [[nodiscard]] __device__ Columns from(int col) const { return {data + col * stride}; }
};

/// The hook that does nothing.
struct Nothing {
  template <class T>
  __device__ void operator()(const T& /*argument*/) const {}
};

struct Corner {
  int top;
  int left;
};

/// Where a factored tile keeps the inverse transpose of its diagonal square at `left`: above the diagonal.
__device__ __forceinline__ Corner inverse_square(int left) {
  return left == 0 ? Corner{0, 2 * block} : Corner{left - block, left};
}

/// How many of the rows or columns from `first` on lie in a tile, of `total` in all.
__device__ __forceinline__ int extent(Index total, Index first) {
  return total - first < side ? static_cast<int>(total - first) : side;
}

/// Starts copying `Cols` columns of a column-major matrix whose columns are 16-byte aligned and padded to whole packs.
/// Rows from `rows` on are unspecified.
template <int Threads, int Cols, class T>
__device__ __forceinline__ void start_load(Columns<T> target, const T* source, int leading, int rows) {
  constexpr int packs = side / pack_size<T>;
  const int row = thread_id() % packs * pack_size<T>;
  const int first_col = thread_id() / packs;
  const T* from = source + (row + first_col * leading);
#pragma unroll
  for (int col = 0; col < Cols; col += Threads / packs) {
    ptx::copy_async_16(&target(row, first_col + col), from + col * leading, row < rows);
  }
}

/// The same for columns [First, End) of a whole diagonal tile. What lies above the inverses of its squares is zero.
template <int Threads, int First, int End, class T>
__device__ __forceinline__ void start_load_lower(Columns<T> target, const T* source, int leading) {
  constexpr int packs = side / pack_size<T>;
  static_assert(Threads / packs <= block);
  const int row = thread_id() % packs * pack_size<T>;
  const int first_col = thread_id() / packs;
  const T* from = source + (row + first_col * leading);
#pragma unroll
  for (int col = First; col < End; col += Threads / packs) {
    const int left = col / block * block;
    const int top = left <= inverse_square(0).left ? 0 : inverse_square(left).top;
    ptx::copy_async_16(&target(row, first_col + col), from + col * leading, row >= top);
  }
}

/// Starts copying a matrix of at most a tile, in any layout, and fills the rest of the tile with zeros. With `lower`,
/// what lies above the diagonal is not read, and is zero too.
template <int Threads, class T>
__device__ __forceinline__ void start_gather(Columns<T> target, DeviceView<const T> source, bool lower) {
  // A thread keeps its place along the direction in which the source is contiguous, and steps across it.
  constexpr int jump = Threads / side;
  const bool col_major = source.row_stride == 1;
  const int along = thread_id() % side;
  const int first = thread_id() / side;
  int begin = 0;
  int end =
      along < (col_major ? source.rows : source.cols) ? static_cast<int>(col_major ? source.cols : source.rows) : 0;
  if (lower && col_major) end = min(end, along + 1);
  if (lower && !col_major) begin = min(end, along);

  const Index stride = col_major ? source.col_stride : source.row_stride;
  const T* from = source.data + along + first * stride;
  T* to = col_major ? &target(along, first) : &target(first, along);
  const int step = col_major ? jump * Columns<T>::stride : jump;
#pragma unroll 8
  for (int k = 0; k < side / jump; ++k, from += jump * stride, to += step) {
    ptx::copy_async_element(to, from,
                            static_cast<unsigned>(first + k * jump - begin) < static_cast<unsigned>(end - begin));
  }
}

/// Waits for the copies that the block has started, and synchronizes it.
__device__ __forceinline__ void finish_loads() {
  ptx::commit_copies();
  ptx::wait_copies<0>();
  __syncthreads();
}

/// Extends the first `size` rows and columns of a gathered tile with the identity. The block must be synchronized
/// before, and is after.
template <class T>
__device__ __forceinline__ void extend_with_identity(Columns<T> target, int size) {
  if (size == side) return;
  if (thread_id() >= size && thread_id() < side) target(thread_id(), thread_id()) = 1;
  __syncthreads();
}

/// Stores `rows` × `cols` into a column-major matrix whose columns are 16-byte aligned and padded to whole packs.
/// Returns false if this thread met a value that is not finite.
template <int Threads, class T>
__device__ __forceinline__ bool store(T* target, int leading, Columns<T> source, int rows, int cols) {
  constexpr int packs = side / pack_size<T>;
  const int row = thread_id() % packs * pack_size<T>;
  const int first_col = thread_id() / packs;
  if (row >= rows) return true;
  Pack<T> zero_if_finite{};
  T* to = target + (row + first_col * leading);
#pragma unroll 8
  for (int col = 0; col < side; col += Threads / packs) {
    const auto pack = *reinterpret_cast<const Pack<T>*>(&source(row, first_col + col));
    if (first_col + col < cols) *reinterpret_cast<Pack<T>*>(to + col * leading) = pack;
#pragma unroll
    for (int e = 0; e < pack_size<T>; ++e) zero_if_finite.v[e] = fma(pack.v[e], T{0}, zero_if_finite.v[e]);
  }
#pragma unroll
  for (int e = 1; e < pack_size<T>; ++e) zero_if_finite.v[0] += zero_if_finite.v[e];
  return zero_if_finite.v[0] == 0;
}

}  // namespace gamhal::cuda::tile
