// How a block of the tile kernels writes its tiles of L, and judges them.
#pragma once

#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/diagonal.cuh"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda {

/// A value that all the warp's lanes have. The compiler then keeps what follows from it in the warp's own registers.
__device__ __forceinline__ int uniform(int value) {
  return static_cast<int>(__reduce_or_sync(all_lanes, static_cast<unsigned>(value)));
}

/// One member's row of tiles.
template <class T>
class TileRow {
 public:
  __device__ TileRow(const TileJob<T>& job, int member, int row)
      : job_(job),
        lower_(job.lower.address(0, 0, member)),
        member_(member),
        row_(row),
        leading_(static_cast<int>(job.lower.col_stride)),
        rows_(tile::extent(job.lower.rows, Index{row} * tile::side)),
        flags_(TileFlags::of(job.flags, job.lower.rows, member)) {}

  [[nodiscard]] __device__ int leading() const { return leading_; }
  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ TileFlags flags() const { return flags_; }
  [[nodiscard]] __device__ T* tile_at(int row, int col) const {
    return lower_ + row * tile::side + Index{col} * tile::side * leading();
  }
  [[nodiscard]] __device__ tile::Band<T> band(int row) const { return {tile_at(row, 0), leading(), rows_of(row)}; }

  /// Stores fragments [First, End) of the tile in column `col`.
  template <int First = 0, int End = tile::RegisterTile<T>::blocks>
  __device__ __forceinline__ void store(const tile::RegisterTile<T>& x, int col) {
    T* to = tile_at(row_, col) + (own_row(0) + (First * tile::block + tile::Fragment<T>::col(0)) * leading());
    T zero_if_finite[2] = {};
#pragma unroll
    for (int j = First; j < End; ++j, to += tile::block * leading()) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        if (own_row(e / 2) < rows()) (to + e % 2 * leading())[e / 2 * 8] = x.f[j].v[e];
        zero_if_finite[e / 2] = fma(x.f[j].v[e], T{0}, zero_if_finite[e / 2]);
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (zero_if_finite[half] != 0) note_bad(own_row(half));
    }
  }

  /// Factors the row's diagonal tile, and publishes it in two parts. The block must be synchronized before.
  template <class Product, class Rows>
  __device__ __forceinline__ void factor(tile::Columns<T> diagonal, const Rows& tiny) {
    const Publisher output{tile_at(row_, row_), leading(), rows(), flags().factored(row_)};
    tile::factor_diagonal<Product>(diagonal, rows(), tiny, output);
    if (thread_id() == 0) ptx::store_release(output.columns, tile::side);
    if (tile::row_is_bad(diagonal, rows(), true)) note_bad(thread_id() % tile::side);
  }

  __device__ void note_bad(int row) { first_bad_ = min(first_bad_, row); }

  /// With the sum of this thread's elements of A times zero.
  __device__ __forceinline__ void note_input(T zero_if_finite) {
    if (job_.scan && zero_if_finite != 0) first_bad_ = bad_input;
  }

  /// By a warp: reports input that is not finite, or else the first such row of L, whose pivot is then not positive.
  __device__ __forceinline__ void judge() const {
    if (__all_sync(all_lanes, first_bad_ >= rows())) return;
    const int first = warp_reduce(first_bad_, [](int a, int b) { return min(a, b); });
    const Index pivot = job_.first_pivot + Index{row_} * tile::side + first;
    if (lane_id() != 0) return;
    report(job_.reporter, member_,
           first == bad_input ? status_word::factor_failure(Errc::not_finite)
                              : status_word::factor_failure(Errc::not_positive_definite, pivot));
  }

 private:
  static constexpr int bad_input = -1;

  struct Publisher {
    T* target;
    int leading;
    int size;
    int* columns;

    __device__ __forceinline__ void solved(tile::Corner place, const T (&x)[tile::block]) const {
      tile::store_solved(target, leading, size, size, place, x);
    }
    __device__ __forceinline__ void early_columns_solved() const {
      if (lane_id() == 0) ptx::store_release(columns, tile::early_columns);
    }
  };

  [[nodiscard]] __device__ int rows_of(int row) const {
    return min(tile::side, static_cast<int>(job_.lower.rows) - row * tile::side);
  }
  [[nodiscard]] static __device__ int own_row(int half) {
    return tile::RegisterTile<T>::top() + tile::Fragment<T>::row(2 * half);
  }

  const TileJob<T>& job_;
  T* lower_;
  int member_;
  int row_;
  int leading_;
  int rows_;
  TileFlags flags_;
  int first_bad_ = tile::side;
};

}  // namespace gamhal::cuda
