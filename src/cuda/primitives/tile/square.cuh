// One step of a tile's factorization, as one thread sees it. The thread factors the diagonal square for itself in
// registers, so that no pivot waits for a shuffle or a barrier, and solves one row against it.
#pragma once

#include "cuda/primitives/tile/pivot.cuh"
#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda::tile {

/// A row of `block` columns in shared memory. The padding puts adjacent rows in distinct banks.
template <class T>
struct PanelRow {
  Pack<T> packs[block / pack_size<T> + 1];

  __device__ T& operator[](int col) { return reinterpret_cast<T*>(packs)[col]; }
  __device__ T operator[](int col) const { return reinterpret_cast<const T*>(packs)[col]; }

  __device__ __forceinline__ void load(T (&to)[block], int count = block) const {
#pragma unroll
    for (int first = 0; first < count; first += pack_size<T>) {
      const Pack<T> pack = packs[first / pack_size<T>];
#pragma unroll
      for (int e = 0; e < pack_size<T>; ++e) to[first + e] = pack.v[e];
    }
  }
};

/// Writes a fragment into the rows from `rows` on.
template <class T>
__device__ __forceinline__ void put_rows(PanelRow<T>* rows, const Fragment<T>& fragment) {
#pragma unroll
  for (int e = 0; e < 4; e += 2) {
    *reinterpret_cast<Pack<T, 2>*>(&rows[Fragment<T>::row(e)][Fragment<T>::col(0)]) = {
        {fragment.v[e], fragment.v[e + 1]}};
  }
}

/// Factors the square, and replaces x by x times its inverse transpose.
template <bool Subnormals, class T>
__device__ __forceinline__ void eliminate(const PanelRow<T>* square, T (&x)[block]) {
  T l[block][block];
#pragma unroll
  for (int i = 0; i < block; ++i) square[i].load(l[i], i + 1);
#pragma unroll
  for (int j = 0; j < block; ++j) {
    const T reciprocal = reciprocal_root<Subnormals>(l[j][j]);
    x[j] *= reciprocal;
#pragma unroll
    for (int i = j + 1; i < block; ++i) {
      l[i][j] *= reciprocal;
#pragma unroll
      for (int k = j + 1; k <= i; ++k) l[i][k] = fma(-l[i][j], l[k][j], l[i][k]);
      x[i] = fma(-x[j], l[i][j], x[i]);
    }
  }
}

/// Solves a row into x, and if it `exists` also into the first row of `target`.
///
/// That is done again, with care, for the rare square that has a subnormal pivot, or rows of such different scales that
/// a row of the identity overflows on the way to the inverse. Row `unit` of the identity then starts at the scale of
/// that row of the square.
template <class T>
__device__ __forceinline__ void solve_row(const PanelRow<T>* square, const PanelRow<T>& row, T (&x)[block],
                                          Columns<T> target, bool exists, int unit = block) {
  const auto keep = [&] {
#pragma unroll
    for (int j = 0; j < block; ++j) {
      if (exists) target(0, j) = x[j];
    }
  };
  row.load(x);
  eliminate<false>(square, x);
  keep();
  if (isfinite(x[block - 1])) [[likely]] {
    return;
  }
  asm volatile("" ::: "memory");  // Or the first loads would stay in registers for this.
  const T diagonal = unit < block ? square[unit][unit] : T{1};
  const T reciprocal = reciprocal_root(diagonal);
  row.load(x);
#pragma unroll
  for (T& value : x) value *= diagonal * reciprocal;
  eliminate<true>(square, x);
#pragma unroll
  for (T& value : x) value *= reciprocal;
  keep();
}

/// Writes such a row into a column-major tile of `rows` and `cols`.
template <class T>
__device__ __forceinline__ void store_solved(T* target, int leading, int rows, int cols, Corner place,
                                             const T (&x)[block]) {
  T* to = target + (place.top + place.left * leading);
  const int count = place.top < rows ? cols - place.left : 0;
#pragma unroll
  for (int j = 0; j < block; ++j, to += leading) {
    if (j < count) *to = x[j];
  }
}

}  // namespace gamhal::cuda::tile
