// Householder QR of the panel that a cluster holds in registers, with one reduction for each column.
//
// With x the part of column j below the diagonal and α the diagonal entry, the reduction gives x · c for every column c
// at once. That is ‖x‖² for column j itself, the update of each later column, and for each earlier one an entry of
// VᵀV, from which T follows. Until the panel ends, a reflector is kept as u = (α − β) v.
#pragma once

#include "cuda/qr/kernels/cluster.cuh"
#include "cuda/qr/kernels/reflector.cuh"
#include "cuda/qr/kernels/triangular_factor.cuh"

namespace gamhal::cuda::qr {

/// The exponent by which to scale `lane_column`, from the lane's largest magnitude in each group. After the block's
/// next barrier, the reduction space has the factors that undo it.
template <class T>
__device__ __forceinline__ int choose_shift(Cluster<T>& cluster, const T (&largest)[4], int target_exponent) {
  const T column_largest = cluster.reduce(gather_columns(largest, Larger{}), 1, 0, Larger{});
  const int shift = shift_to<T>(target_exponent, exponent_field(column_largest));
  if (cluster.warp() == 0) cluster.space().unscale[lane_id()] = power_of_two<T>(-shift);
  return shift;
}

/// Scales each column by a power of two.
template <class T, int Groups>
__device__ __forceinline__ void scale_tiles(Cluster<T>& cluster, WarpTiles<T, Groups>& held, int target_exponent) {
  T largest[4] = {};
#pragma unroll
  for (auto& tile : held.tiles)
    tile.for_each([&](T value, int, int, int q) { largest[q] = max(largest[q], fabs(value)); });
  const int shift = choose_shift(cluster, largest, target_exponent);
  T factors[Groups];
#pragma unroll
  for (int q = 0; q < Groups; ++q) factors[q] = power_of_two<T>(of_group(shift, q));
#pragma unroll
  for (auto& tile : held.tiles) tile.for_each([&](T& value, int, int, int q) { value *= factors[q]; });
}

/// Unscales the entries of R in a tile whose top row is `below` rows below the block column's first diagonal entry.
/// Gives whether the whole tile is finite, which it is not if the input was not: nothing here turns NaN or infinity
/// back.
template <class T, int Groups>
__device__ __forceinline__ bool unscale_tile(const Cluster<T>& cluster, RegisterTile<T, Groups>& tile, int below) {
  T factors[Groups];
#pragma unroll
  for (int q = 0; q < Groups; ++q) factors[q] = cluster.space().unscale[4 * lane_g() + q];
  if (below <= 0) {
    tile.for_each([&](T& value, int row, int column, int q) { value *= row + below <= column ? factors[q] : T{1}; });
  }
  T poison[Groups] = {};
  tile.for_each([&](T value, int, int, int q) { poison[q] = fma(value, T{0}, poison[q]); });
#pragma unroll
  for (int q = 1; q < Groups; ++q) poison[0] += poison[q];
  return __all_sync(all_lanes, poison[0] == 0) != 0;
}

/// `WithGram` also makes VᵀV, for `triangular_factor`.
template <class T, int Groups, bool WithGram>
class Panel {
 public:
  /// The diagonal tile is tile `diagonal` of the block column, and comes first in the warp that has it. `gram` is
  /// shared memory for 32 × 32 values.
  __device__ Panel(Cluster<T>& cluster, WarpTiles<T, Groups>& held, int diagonal, bool has_diagonal, T* gram = nullptr)
      : cluster_(&cluster),
        held_(&held),
        gram_(gram),
        pivot_rank_(cluster.rank_of_tile(diagonal)),
        has_diagonal_(has_diagonal) {}

  /// Makes `steps` reflectors, and leaves the block column in geqrf's storage. Gives the τ of `lane_column`, in each
  /// warp that has a tile.
  __device__ __forceinline__ T factor(int steps) {
    if (held_->count == 0 && cluster_->warp() != 0) {
#pragma unroll 1
      for (int j = 0; j < steps; ++j) cluster_->reduce(T{0}, j & 1, pivot_rank_);
      return 0;
    }
    factor_from<0>(steps);
    const T tau = own_.tau();
    if (WithGram && cluster_->warp() == 0) gram_[gram_index(lane_column(), lane_column())] = tau;
    const T normalizer = own_.normalizer();
    T normalizers[Groups];
    T betas[Groups];
#pragma unroll
    for (int q = 0; q < Groups; ++q) {
      normalizers[q] = of_group(normalizer, q);
      betas[q] = of_group(own_.beta, q);
    }
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s == 0 && has_diagonal_) {
        held_->tiles[s].for_each([&](T& value, int row, int column, int q) {
          value = row > column ? value * normalizers[q] : row == column ? betas[q] : value;
        });
      } else {
        held_->tiles[s].for_each([&](T& value, int, int, int q) { value *= normalizers[q]; });
      }
    }
    return tau;
  }

 private:
  using Column = T[tiles_per_warp][4][2];

  template <int Q>
  __device__ __forceinline__ void factor_from(int steps) {
    const int end = min(8, steps - 8 * Q);
#pragma unroll 1
    for (int g = 0; g < end; ++g) eliminate<Q>(g);
    if constexpr (Q + 1 < Groups) factor_from<Q + 1>(steps);
  }

  /// Column 8 Q + g.
  template <int Q>
  __device__ __forceinline__ void eliminate(int g) {
    const int side = g & 1;
    Column u;
    T dots[4] = {};
    fetch_column<Q>(0, g, u);
    if (has_diagonal_) split_off_pivot_row<Q>(g, u);
    add_dots<Q>(0, u, dots);
#pragma unroll
    for (int s = 1; s < tiles_per_warp; ++s) {
      if (s >= held_->count) break;
      fetch_column<Q>(s, g, u);
      add_dots<Q>(s, u, dots);
    }
    const T dot = cluster_->reduce(gather_columns(dots), side, pivot_rank_);

    const T* pivot_row = cluster_->pivot_row(side);
    const int owner = 4 * g + Q;
    const auto h = Reflector<T>::of(pivot_row[owner], __shfl_sync(all_lanes, dot, owner));
    const auto pivots = *reinterpret_cast<const Pack<T, 4>*>(pivot_row + 4 * lane_g());
    T multiples[Groups];
#pragma unroll
    for (int q = Q; q < Groups; ++q) {
      multiples[q] = -h.weight * fma(h.head, pivots.v[q], of_group(dot, q));
    }
    if (lane_g() <= g) multiples[Q] = 0;
#pragma unroll
    for (int e = 0; e < 2; ++e) u[0][Q][e] = has_diagonal_ && 2 * lane_t() + e == g ? h.head : u[0][Q][e];
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s > 0 && s >= held_->count) break;
      update<Q>(s, u, multiples);
    }

    if (lane_id() == owner) own_ = h;
    if (WithGram && cluster_->warp() == 0) {
      const T product = fma(h.head, pivot_row[lane_id()], dot);
      gram_[gram_index(lane_column(), 8 * Q + g)] = product * own_.quick_normalizer() * h.quick_normalizer();
    }
  }

  template <int Q>
  __device__ __forceinline__ void fetch_column(int s, int g, Column& u) const {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      u[s][k / 2][k % 2] = __shfl_sync(all_lanes, held_->tiles[s].v[k / 2][Q][k % 2], 4 * g + lane_t());
    }
  }

  /// Posts the pivot row, and clears u down to it.
  template <int Q>
  __device__ __forceinline__ void split_off_pivot_row(int g, Column& u) const {
    const auto& rows = held_->tiles[0].v[Q];
    Pack<T, 4> entries{};
#pragma unroll
    for (int q = 0; q < Groups; ++q) entries.v[q] = (g & 1) != 0 ? rows[q][1] : rows[q][0];
    if (lane_t() == g >> 1)
      *reinterpret_cast<Pack<T, 4>*>(&cluster_->space().own_pivot_row[g & 1][4 * lane_g()]) = entries;
#pragma unroll
    for (int k = 0; k < 2 * Q + 2; ++k) {
      if (k < 2 * Q || 2 * lane_t() + k % 2 <= g) u[0][k / 2][k % 2] = 0;
    }
  }

  template <int Q>
  __device__ __forceinline__ void add_dots(int s, const Column& u, T (&dots)[4]) const {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
#pragma unroll
      for (int q = WithGram ? 0 : Q; q < Groups; ++q) {
        dots[q] = fma(u[s][k / 2][k % 2], held_->tiles[s].v[k / 2][q][k % 2], dots[q]);
      }
    }
  }

  template <int Q>
  __device__ __forceinline__ void update(int s, const Column& u, const T (&multiples)[Groups]) const {
#pragma unroll
    for (int q = Q; q < Groups; ++q) {
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        T& value = held_->tiles[s].v[k / 2][q][k % 2];
        value = fma(u[s][k / 2][k % 2], multiples[q], value);
      }
    }
  }

  Cluster<T>* cluster_;
  WarpTiles<T, Groups>* held_;
  T* gram_;
  int pivot_rank_;
  bool has_diagonal_;
  Reflector<T> own_;  ///< That of `lane_column`.
};

}  // namespace gamhal::cuda::qr
