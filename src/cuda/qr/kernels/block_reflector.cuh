// What lies between the two products of a block reflector: the sum of W over a cluster, and Z = Mᵀ W. M is T to apply
// the reflectors first to last, as in Qᵀ, and Tᵀ to apply them last to first.
#pragma once

#include <cstddef>

#include "cuda/qr/kernels/cluster.cuh"
#include "cuda/qr/kernels/products.cuh"

namespace gamhal::cuda::qr {

/// The shared memory of the left-looking kernel. In memory, a `WarpSpace` for each warp follows.
template <class T>
struct alignas(128) BlockSpace {
  struct WarpSpace {
    T v[tiles_per_warp * tile_elements];
    T w[tile_elements];
  };

  T m[tile_elements];
  T w[tile_elements];
  T z[tile_elements];
  ReductionSpace<T> reductions;
  int ticket;
  int panels_ready;

  static constexpr std::size_t bytes(int warps) { return sizeof(BlockSpace) + warps * sizeof(WarpSpace); }
  [[nodiscard]] __device__ WarpSpace& of_warp(int warp) { return reinterpret_cast<WarpSpace*>(this + 1)[warp]; }
};

static_assert(BlockSpace<float>::bytes(max_warps) == left_looking_bytes(sizeof(float), max_warps));
static_assert(BlockSpace<double>::bytes(max_warps) == left_looking_bytes(sizeof(double), max_warps));

/// The shared memory of a full block that applies one block reflector. The squares are the warps' parts of W; or M, W
/// and Z.
template <class T, int Squares = 3>
struct UpdateSpace {
  T v[max_warps][tiles_per_warp * tile_elements];
  T squares[Squares][tile_elements];
};

struct PairSum {
  template <class T>
  __device__ Pair<T> operator()(Pair<T> a, Pair<T> b) const {
    return {a.v[0] + b.v[0], a.v[1] + b.v[1]};
  }
};

/// Squares are summed in slices, of a pair for each lane.
inline constexpr int slice_count = tile_elements / (2 * warp_size);

template <class T>
__device__ __forceinline__ Pair<T>* slice_of(T* square, int slice) {
  return reinterpret_cast<Pair<T>*>(square) + slice * warp_size + lane_id();
}

/// `entry` is in the first warp's space.
template <class T>
__device__ __forceinline__ Pair<T> sum_over_warps(const Pair<T>* entry, int warps) {
  return fold_rows(entry, warps, sizeof(typename BlockSpace<T>::WarpSpace) / sizeof(Pair<T>), PairSum{});
}

/// Each rank gathers some slices of W from all, in `space.w`, and sends their sums to all.
template <class T>
__device__ __forceinline__ void sum_over_cluster(Cluster<T>& cluster, BlockSpace<T>& space, T* w) {
  static_assert(slice_count >= max_ranks);
  const int ranks = cluster.ranks();
#pragma unroll 2
  for (int slice = cluster.warp(); slice < slice_count; slice += cluster.warps()) {
    const int owner = slice & (ranks - 1);
    cluster.send(owner, slice_of(space.w, slice - owner + cluster.rank()),
                 sum_over_warps(slice_of(w, slice), cluster.warps()));
  }
  cluster.receive(tile_elements);
#pragma unroll 1
  for (int first = cluster.warp() * ranks; first < slice_count; first += cluster.size()) {
    Pair<T> sum = fold_rows(slice_of(space.w, first), ranks, warp_size, PairSum{});
    if (ranks > folded_rows)
      sum = PairSum{}(sum, fold_rows(slice_of(space.w, folded_rows), folded_rows, warp_size, PairSum{}));
#pragma unroll 2
    for (int to = 0; to < ranks; ++to) cluster.send(to, slice_of(w, first + cluster.rank()), sum);
  }
  cluster.receive(tile_elements);
}

/// From each warp's W to the cluster's Z. `w` is the first warp's, and gets their sum. It starts and ends with a block
/// barrier.
template <class T>
__device__ __forceinline__ void combine(Cluster<T>& cluster, BlockSpace<T>& space, T* w) {
  ptx::block_sync();
  if (cluster.several_blocks()) {
    sum_over_cluster(cluster, space, w);
  } else {
#pragma unroll 2
    for (int slice = cluster.warp(); slice < slice_count; slice += cluster.warps()) {
      *slice_of(w, slice) = sum_over_warps(slice_of(w, slice), cluster.warps());
    }
    ptx::block_sync();
  }
#pragma unroll 1
  for (int piece = cluster.warp(); piece < z_pieces; piece += cluster.warps())
    Products<T>::make_z(space.m, w, piece, space.z);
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
