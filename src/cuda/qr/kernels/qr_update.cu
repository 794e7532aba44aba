// A block reflector in geqrf's storage, applied to any number of rows: the parts of Vᵀ C and Vᵀ V, their sums in a
// fixed order, and then the subtraction. The third dimension of each grid is the members.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/block_reflector.cuh"
#include "cuda/qr/kernels/kernels.hpp"
#include "cuda/qr/kernels/long_sum.cuh"
#include "cuda/qr/kernels/triangular_factor.cuh"

namespace gamhal::cuda::qr {
namespace {

/// For each member, and each block column of C and then V itself: the sum of the parts of W, the parts if there are
/// several, and their rounding errors if those are kept.
template <class T>
struct Sums {
  T* scratch;
  int block_columns;
  int groups;
  bool compensated;

  [[nodiscard]] __device__ T* total(int index) const {
    const int squares = (compensated ? 2 * groups : groups) + 1;
    return scratch + (Index{blockIdx.z} * (block_columns + 1) + index) * squares * tile_elements;
  }
  [[nodiscard]] __device__ T* part(int index, int group) const {
    return total(index) + (groups > 1 ? group + 1 : 0) * tile_elements;
  }

  /// Adds terms to a pair of entries of a part.
  __device__ void add(Pair<T>* entries, Pair<T> terms, bool first) const {
    Pair<T> rounded = first ? Pair<T>{} : *entries;
    if (!compensated) {
      *entries = PairSum{}(rounded, terms);
      return;
    }
    Pair<T>& rest = entries[groups * tile_elements / 2];
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      LongSum<T> sum{rounded.v[e], first ? T{0} : rest.v[e]};
      sum.add(terms.v[e]);
      rounded.v[e] = sum.rounded;
      rest.v[e] = sum.rest;
    }
    *entries = rounded;
  }
};

/// How the blocks share a member. Those that read the same rows of V are adjacent, so that they find them in the cache.
struct Share {
  unsigned row_groups;
  unsigned column_groups;

  static Share of(Index row_groups, Index block_columns, Index members, Index enough_blocks) {
    const Index groups = ceil_div(enough_blocks, row_groups * members);
    return {static_cast<unsigned>(row_groups),
            static_cast<unsigned>(ceil_div(block_columns, ceil_div(block_columns, groups)))};
  }

  [[nodiscard]] __device__ int row_group() const { return static_cast<int>(blockIdx.x / column_groups); }
  [[nodiscard]] __device__ int first_block_column() const { return static_cast<int>(blockIdx.x % column_groups); }
  [[nodiscard]] __device__ int block_column_step() const { return static_cast<int>(column_groups); }
};

template <class T>
__device__ Window<T> block_window(DeviceView<T> a, Index top, int block_column) {
  return {a, blockIdx.z, top, min(top + block_rows, a.rows), Index{block_column} * tile_size};
}

/// Keeps the memory busy while the block computes.
template <class T>
__device__ __forceinline__ void prefetch_block(DeviceView<T> c, Index top, int block_column) {
  if (block_column >= 0 && Index{block_column} * tile_size < c.cols) block_window(c, top, block_column).prefetch();
}

/// The warps write their parts of W `AtOnce`, as the shared memory allows. The sums are the same either way.
template <class T, int AtOnce>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>) project(Update<T> job, Sums<T> sums, Share share) {
  static_assert(sizeof(UpdateSpace<T, AtOnce>) == update_bytes(sizeof(T), AtOnce));
  if (job.skipped.has(blockIdx.z)) return;
  auto& space = *ptx::dynamic_shared<UpdateSpace<T, AtOnce>>();
  T* const v = space.v[warp_id()];
  const Index first_top = Index{share.row_group()} * block_rows;
  for (Index top = first_top; top < job.c.rows; top += Index{share.row_groups} * block_rows) {
    WarpTiles<T> held;
    load_reflectors(block_window(job.panel, top, 0), top == 0, held);
    prefetch_block(job.c, top, sums.block_columns - share.first_block_column());
    pack_tiles(held, v);
    // Vᵀ V comes first, while V is still in the registers.
    for (int index = sums.block_columns - share.first_block_column(); index >= 0; index -= share.block_column_step()) {
      if (index == sums.block_columns) {
#pragma unroll
        for (auto& tile : held.tiles) tile.scale(reflector_gain);
      } else {
        block_window(job.c, top, index).load(held, warp_id(), max_warps);
      }
      Pair<T> sum[slice_count / max_warps];
#pragma unroll
      for (int turn = 0; turn < max_warps / AtOnce; ++turn) {
        __syncthreads();
        if (turn == 0) prefetch_block(job.c, top, index - share.block_column_step());
        if (AtOnce == max_warps || warp_id() / AtOnce == turn)
          Products<T>::project(held, v, space.squares[warp_id() % AtOnce]);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < slice_count / max_warps; ++k) {
          const int slice = k * max_warps + warp_id();
          const Pair<T> part = fold_rows(slice_of(space.squares[0], slice), AtOnce, tile_elements / 2, PairSum{});
          sum[k] = turn == 0 ? part : PairSum{}(sum[k], part);
          if (turn + 1 < max_warps / AtOnce) continue;
          sums.add(slice_of(sums.part(index, share.row_group()), slice), sum[k], top == first_top);
        }
      }
    }
  }
}

/// A block adds the parts of one column of one W.
template <class T>
__global__ void __launch_bounds__(block_threads) add_parts(Sums<T> sums, Skipped skipped) {
  __shared__ double by_warp[max_warps][warp_size];
  if (skipped.has(blockIdx.z)) return;
  const int entry = static_cast<int>(blockIdx.x % tile_size) * tile_size + lane_id();
  const int block_column = static_cast<int>(blockIdx.x / tile_size);
  LongSum<double> sum;
#pragma unroll 8
  for (int group = warp_id(); group < sums.groups; group += max_warps) sum.add(sums.part(block_column, group)[entry]);
  by_warp[warp_id()][lane_id()] = sum.rounded;
  __syncthreads();
  if (warp_id() == 0) sums.total(block_column)[entry] = static_cast<T>(fold_rows(&by_warp[0][lane_id()], max_warps));
}

/// A block replaces one member's Vᵀ V by M.
template <class T>
__global__ void __launch_bounds__(block_threads) make_m(Update<T> job, Sums<T> sums) {
  __shared__ T gram[tile_elements];
  if (job.skipped.has(blockIdx.z)) return;
  T* square = sums.total(sums.block_columns);
  const int i = lane_id();
  const T tau = i < job.tau.rows ? *job.tau.address(i, 0, blockIdx.z) : T{0};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const int j = 4 * warp_id() + k;
    const T product = square[square_index(j, i)] / reflector_gain;
    gram[gram_index(i, j)] = i == j ? tau : product;
  }
  __syncthreads();
  triangular_factor(gram, warp_id(), max_warps,
                    [&](int row, T value) { square[job.transpose ? m_index(row, i) : m_index(i, row)] = value; });
}

template <class T>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>)
    subtract(Update<T> job, Sums<T> sums, Share share) {
  if (job.skipped.has(blockIdx.z)) return;
  auto& space = *ptx::dynamic_shared<UpdateSpace<T>>();
  T* const v = space.v[warp_id()];
  auto& [m, w, z] = space.squares;
  // From the bottom up, since those are the rows that the projection left in the cache.
  const Index top = (Index{share.row_groups} - 1 - share.row_group()) * block_rows;
  WarpTiles<T> held;
  load_reflectors(block_window(job.panel, top, 0), top == 0, held);
  prefetch_block(job.c, top, share.first_block_column());
#pragma unroll
  for (int k = 0; k < tile_elements; k += block_threads)
    m[k + thread_id()] = sums.total(sums.block_columns)[k + thread_id()];
  pack_tiles(held, v);
  for (int index = share.first_block_column(); index < sums.block_columns; index += share.block_column_step()) {
    const Window<T> window = block_window(job.c, top, index);
    window.load(held, warp_id(), max_warps);
#pragma unroll
    for (int k = 0; k < tile_elements; k += block_threads) w[k + thread_id()] = sums.total(index)[k + thread_id()];
    __syncthreads();
    Products<T>::make_z(m, w, warp_id(), z);
    __syncthreads();
    prefetch_block(job.c, top, index + share.block_column_step());
    Products<T>::subtract(held, v, z, [](int) {});
    window.store(held, warp_id(), max_warps);
  }
}

}  // namespace

template <class T>
cudaError_t update_blocked(cudaStream_t stream, const Update<T>& job) {
  const Index members = job.c.batch;
  const Sums<T> sums{job.scratch, static_cast<int>(ceil_div(job.c.cols, tile_size)),
                     static_cast<int>(row_groups(job.c.rows)), compensates(job.c.rows)};
  const auto by_members = [&](int blocks) {
    return dim3(static_cast<unsigned>(blocks), 1, static_cast<unsigned>(members));
  };

  const auto launch_shared = [&](auto kernel, Index groups, std::size_t shared) {
    const Share share = Share::of(groups, sums.block_columns, members, job.enough_blocks);
    const dim3 grid = by_members(static_cast<int>(share.row_groups * share.column_groups));
    return launch(kernel, {stream, grid, block_threads, shared}, job, sums, share);
  };

  constexpr int half = max_warps / 2;
  cudaError_t error = job.in_two_turns
                          ? launch_shared(project<T, half>, sums.groups, sizeof(UpdateSpace<T, half>))
                          : launch_shared(project<T, max_warps>, sums.groups, sizeof(UpdateSpace<T, max_warps>));
  if (error == cudaSuccess && sums.groups > 1) {
    error = launch(add_parts<T>, {stream, by_members((sums.block_columns + 1) * tile_size), block_threads}, sums,
                   job.skipped);
  }
  if (error == cudaSuccess) error = launch(make_m<T>, {stream, by_members(1), block_threads}, job, sums);
  if (error != cudaSuccess) return error;
  return launch_shared(subtract<T>, ceil_div(job.c.rows, block_rows), sizeof(UpdateSpace<T>));
}

template cudaError_t update_blocked(cudaStream_t, const Update<float>&);
template cudaError_t update_blocked(cudaStream_t, const Update<double>&);

}  // namespace gamhal::cuda::qr
