// What lies between the two products of a block reflector: the sum of W over a team, and Z = Mᵀ W. M is T to apply
// the reflectors first to last, as in Qᵀ, and Tᵀ to apply them last to first.
#pragma once

#include <cstddef>

#include "cuda/qr/kernels/products.cuh"
#include "cuda/qr/kernels/team.cuh"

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
  Mailbox<T> box;
  int ticket;
  int panels_ready;

  static constexpr std::size_t bytes(int warps) { return sizeof(BlockSpace) + warps * sizeof(WarpSpace); }
  [[nodiscard]] __device__ WarpSpace& of_warp(int warp) { return reinterpret_cast<WarpSpace*>(this + 1)[warp]; }

  /// Entry `lane` of a column of the block's W.
  [[nodiscard]] __device__ T sum_over_warps(int column, int warps) {
    return fold_rows(&of_warp(0).w[square_index(column, lane_id())], warps, sizeof(WarpSpace) / sizeof(T));
  }
};

/// Columns of W are multiplied four at a time.
inline constexpr int quad_count = tile_size / 4;

/// Entry `lane` of four adjacent columns of Z, from those of W.
template <class T>
__device__ __forceinline__ void multiply_quad(const T* m, const T* w, T (&z)[4]) {
  z[0] = z[1] = z[2] = z[3] = 0;
#pragma unroll 4
  for (int first = 0; first < tile_size; first += 4) {
    T factors[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) factors[k] = m[(first + k) * tile_size + lane_id()];
#pragma unroll
    for (int c = 0; c < 4; ++c) {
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
  multiply_quad(space.m, w, values);
#pragma unroll
  for (int c = 0; c < 4; ++c) space.z[square_index(4 * quad + c, lane_id())] = values[c];
}

/// Each rank gathers some quads of W from all, and sends those quads of Z to all.
template <class T>
__device__ __forceinline__ void combine_in_cluster(Team<T>& team, BlockSpace<T>& space) {
  constexpr int quad_elements = 4 * tile_size;
  const int lane = lane_id();
  const int ranks = team.ranks();
#pragma unroll 1
  for (int quad = team.warp(); quad < quad_count; quad += team.warps()) {
    const int owner = quad & (ranks - 1);
    T* target = space.w + (quad - owner + team.rank()) * quad_elements + lane;
    T sums[4];
#pragma unroll
    for (int c = 0; c < 4; ++c) sums[c] = space.sum_over_warps(4 * quad + c, team.warps());
#pragma unroll
    for (int c = 0; c < 4; ++c) team.send(owner, target + c * tile_size, sums[c]);
  }
  team.receive(tile_elements);
#pragma unroll 1
  for (int first = team.warp() * ranks; first < quad_count; first += team.size()) {
    T* w = space.w + first * quad_elements;
    T values[4];
#pragma unroll
    for (int c = 0; c < 4; ++c) values[c] = fold_rows(w + c * tile_size + lane, ranks, quad_elements);
#pragma unroll
    for (int c = 0; c < 4; ++c) w[c * tile_size + lane] = values[c];
    __syncwarp();
    multiply_quad(space.m, w, values);
#pragma unroll 1
    for (int to = 0; to < ranks; ++to) {
#pragma unroll
      for (int c = 0; c < 4; ++c) team.send(to, &space.z[square_index(4 * (first + team.rank()) + c, lane)], values[c]);
    }
  }
  team.receive(tile_elements);
}

/// From each warp's W to the team's Z. It starts and ends with a block barrier.
template <class T>
__device__ __forceinline__ void combine(Team<T>& team, BlockSpace<T>& space) {
  ptx::block_sync();
  if (team.clustered()) {
    combine_in_cluster(team, space);
  } else {
#pragma unroll 1
    for (int quad = team.warp(); quad < quad_count; quad += team.warps()) {
      make_quad(space, quad, [&](int column) { return space.sum_over_warps(column, team.warps()); });
    }
  }
  ptx::block_sync();
}

/// Loads a block's rows of a factored panel, as V. `at_top` says that they start at the diagonal.
template <class T, class U>
__device__ __forceinline__ void load_reflectors(const Window<U>& window, bool at_top, Strip<T>& v) {
  window.load(v, warp_id(), max_warps);
  if (at_top && warp_id() == 0) {
    v.tiles[0].make_unit_lower();
    v.tiles[0].for_each([&](T& value, int, int column, int) { value = column < window.cols() ? value : T{0}; });
  }
}

template <class T>
__device__ __forceinline__ void pack_strip(const Strip<T>& v, T* packed) {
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
