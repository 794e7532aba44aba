// What lies between the two products of a block reflector: the sum of W over a cluster, and Z = Mᵀ W. M is T to apply
// the reflectors first to last, as in Qᵀ, and Tᵀ to apply them last to first.
#pragma once

#include <cstddef>

#include "cuda/qr/kernels/cluster.cuh"
#include "cuda/qr/kernels/products.cuh"

namespace gamhal::cuda::qr {

/// The shared memory of a block that applies block reflectors. In memory, a `WarpSpace` for each warp follows.
template <class T>
struct alignas(128) BlockSpace {
  struct WarpSpace {
    T v[tiles_per_warp * tile_elements];
    T w[tile_elements];
  };

  T m[tile_elements];  ///< Row by row.
  T w[tile_elements];  ///< Column by column.
  T z[tile_elements];
  ReductionSpace<T> reductions;
  int ticket;
  int panels_ready;

  static constexpr std::size_t bytes(int warps) { return sizeof(BlockSpace) + warps * sizeof(WarpSpace); }
  [[nodiscard]] __device__ WarpSpace& of_warp(int warp) { return reinterpret_cast<WarpSpace*>(this + 1)[warp]; }

  /// No reduction runs between a projection and its sum over the cluster, so the two share memory.
  [[nodiscard]] __device__ T* inbox() {
    static_assert(inbox_elements <= tile_elements);
    return of_warp(0).w;
  }

  /// Entry `lane` of a column of the block's W.
  [[nodiscard]] __device__ T sum_over_warps(int column, int warps) {
    return fold_rows(&of_warp(0).w[square_index(column, lane_id())], warps, sizeof(WarpSpace) / sizeof(T));
  }
};

/// Columns of W are multiplied four at a time.
inline constexpr int quad_count = tile_size / 4;

/// Entry `lane` of some adjacent columns of Z, from those of W.
template <class T, int Columns>
__device__ __forceinline__ void multiply_columns(const T* m, const T* w, T (&z)[Columns]) {
#pragma unroll
  for (T& value : z) value = 0;
#pragma unroll 4
  for (int first = 0; first < tile_size; first += 4) {
    T factors[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) factors[k] = m[(first + k) * tile_size + lane_id()];
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      const auto terms = *reinterpret_cast<const Pack<T, 4>*>(w + c * tile_size + first);
#pragma unroll
      for (int k = 0; k < 4; ++k) z[c] = fma(factors[k], terms.v[k], z[c]);
    }
  }
}

/// For one warp: writes a quad of the block's Z. `entry(column)` gives entry `lane` of a column of W.
template <class T, class Entry>
__device__ __forceinline__ void make_quad(BlockSpace<T>& space, int quad, const Entry& entry) {
  T* w = space.w + 4 * quad * tile_size;
  T values[4];
#pragma unroll
  for (int c = 0; c < 4; ++c) values[c] = entry(4 * quad + c);
#pragma unroll
  for (int c = 0; c < 4; ++c) w[c * tile_size + lane_id()] = values[c];
  __syncwarp();
  multiply_columns(space.m, w, values);
#pragma unroll
  for (int c = 0; c < 4; ++c) space.z[square_index(4 * quad + c, lane_id())] = values[c];
}

/// Each rank gathers some pairs of columns of W from all, and sends those columns of Z to all.
template <class T>
__device__ __forceinline__ void combine_in_cluster(Cluster<T>& cluster, BlockSpace<T>& space) {
  constexpr int pair_count = tile_size / 2;
  constexpr int pair_elements = 2 * tile_size;
  static_assert(pair_count >= max_ranks);
  const int lane = lane_id();
  const int ranks = cluster.ranks();
#pragma unroll 2
  for (int pair = cluster.warp(); pair < pair_count; pair += cluster.warps()) {
    const int owner = pair & (ranks - 1);
    T* target = space.w + (pair - owner + cluster.rank()) * pair_elements + lane;
    T sums[2];
#pragma unroll
    for (int c = 0; c < 2; ++c) sums[c] = space.sum_over_warps(2 * pair + c, cluster.warps());
#pragma unroll
    for (int c = 0; c < 2; ++c) cluster.send(owner, target + c * tile_size, sums[c]);
  }
  cluster.receive(tile_elements);
#pragma unroll 1
  for (int first = cluster.warp() * ranks; first < pair_count; first += cluster.size()) {
    T* w = space.w + first * pair_elements;
    T values[2];
#pragma unroll
    for (int c = 0; c < 2; ++c) values[c] = fold_ranks(w + c * tile_size + lane, ranks, pair_elements);
#pragma unroll
    for (int c = 0; c < 2; ++c) w[c * tile_size + lane] = values[c];
    __syncwarp();
    multiply_columns(space.m, w, values);
#pragma unroll 2
    for (int to = 0; to < ranks; ++to) {
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        cluster.send(to, &space.z[square_index(2 * (first + cluster.rank()) + c, lane)], values[c]);
      }
    }
  }
  cluster.receive(tile_elements);
}

/// From each warp's W to the cluster's Z. It starts and ends with a block barrier.
template <class T>
__device__ __forceinline__ void combine(Cluster<T>& cluster, BlockSpace<T>& space) {
  ptx::block_sync();
  if (cluster.several_blocks()) {
    combine_in_cluster(cluster, space);
  } else {
#pragma unroll 1
    for (int quad = cluster.warp(); quad < quad_count; quad += cluster.warps()) {
      make_quad(space, quad, [&](int column) { return space.sum_over_warps(column, cluster.warps()); });
    }
  }
  ptx::block_sync();
}

/// Loads a block's rows of a factored panel, as V. `at_top` says that they start at the diagonal.
template <class T, class U>
__device__ __forceinline__ void load_reflectors(const Window<U>& window, bool at_top, WarpTiles<T>& v) {
  window.load(v, warp_id(), max_warps);
  if (at_top && warp_id() == 0) {
    v.tiles[0].make_unit_lower();
    v.tiles[0].for_each([&](T& value, int, int column, int) { value = column < window.cols() ? value : T{0}; });
  }
}

template <class T>
__device__ __forceinline__ void pack_tiles(const WarpTiles<T>& v, T* packed) {
  __syncwarp();
#pragma unroll
  for (int s = 0; s < tiles_per_warp; ++s) Products<T>::pack(v.tiles[s], false, packed + s * tile_elements);
  __syncwarp();
}

/// How many such blocks fit a multiprocessor.
template <class T>
inline constexpr int resident_blocks = std::is_same_v<T, float> ? 2 : 1;

inline constexpr int block_threads = max_warps * warp_size;

}  // namespace gamhal::cuda::qr
