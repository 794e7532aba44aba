// A block owns one tile of C on or below the diagonal. One warp brings H into shared memory, slab by slab and then the
// tile itself, so that no thread waits for global memory. Eight warps multiply, each for 64 rows and 32 columns.
//
// A library's product would sum all the terms in one register, where like terms lose an epsilon for every ten.
#include "cuda/cholesky/kernels/trailing.hpp"

#include "cuda/cholesky/kernels/trapezoid.cuh"
#include "cuda/primitives/carried_sums.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"
#include "cuda/primitives/slab_ring.cuh"

namespace gamhal::cuda {
namespace {

using trapezoid::side;
using Tile = trapezoid::Tile<double>;

constexpr int depth = 16;
constexpr int threads = 256;  ///< That multiply.
constexpr int block_threads = threads + 4 * warp_size;
constexpr int warp_rows = 64;
constexpr int warp_cols = 32;
constexpr int row_bands = warp_rows / 16;
constexpr int col_bands = warp_cols / 8;

/// Between two carries: 384 terms, which cost at most 50 epsilon.
constexpr int run_slabs = 24;

/// Columns of H, for the tile's rows and then for its columns; or a warp's columns of C. The padding puts the lanes of
/// an operand in distinct banks.
struct Slab {
  double lines[2 * depth][side + 4];
};
static_assert(2 * depth == warp_size && warp_cols == warp_size);

using Ring = SlabRing<Slab, 128, 4, CarriedSums<row_bands * col_bands, threads>>;
static_assert(Ring::shared_bytes <= trailing_shared_kib * 1024);

/// A lane owns one line of each slab. What lies beyond the tile is not copied, and meets only sums that are dropped.
__device__ __forceinline__ void load_slabs(const Tile& tile, DeviceView<const double> h, Ring ring) {
  const auto copy = [&](const double* source, Index count) {
    ring.produce([&](Slab& slab, ptx::PhaseBarrier& full) {
      if (count == 0) {
        full.arrive();
        return;
      }
      full.arrive_with_bulk_copy(slab.lines[lane_id()], source,
                                 static_cast<int>(round_up(count, 2) * Index{sizeof(double)}));
    });
  };
  const DeviceView<double>& c = tile.view;
  const bool for_rows = lane_id() < depth;
  const double* source = h.address(for_rows ? tile.top : tile.left, lane_id() % depth, tile.member);
#pragma unroll 1
  for (int first = 0; first < h.cols; first += depth, source += depth * h.col_stride)
    copy(source, for_rows ? c.rows : c.cols);
#pragma unroll 1
  for (int col = lane_id(); col < side; col += warp_cols) copy(c.address(0, col), col < c.cols ? c.rows : 0);
  Ring::drain();
}

class Worker {
 public:
  __device__ __forceinline__ void run(DeviceView<double> c, int slabs, Ring ring) {
    auto& carried = ring.extra();
    carried.clear();
    // The two warps of a tensor core carry at different times.
    int until_carry = warp_id() < 4 ? run_slabs : run_slabs / 2;
#pragma unroll 1
    for (; slabs > 0; --slabs) {
      if (until_carry-- == 0) {
        until_carry = run_slabs - 1;
#pragma unroll
        for (int k = 0; k < row_bands * col_bands; ++k) carried.carry(k, sums_[k]);
      }
      multiply(ring.await());
      ring.release();
    }
#pragma unroll
    for (int k = 0; k < row_bands * col_bands; ++k) carried.finish(k, sums_[k]);
    for (int col = 0; col < left(); col += warp_cols) {
      static_cast<void>(ring.await());
      ring.release();
    }
    store(c, ring.await());
  }

 private:
  using Pair = Pack<double>;

  /// The first of this lane's rows. They are adjacent in pairs, which stand for rows g and g + 8 of an operand.
  static __device__ int top() { return warp_id() % 2 * warp_rows + lane_id() / 4 * 2; }
  static __device__ int left() { return warp_id() / 2 * warp_cols; }
  static __device__ Pair rows_of(const Slab& slab, int line, int band) {
    return *reinterpret_cast<const Pair*>(&slab.lines[line][top() + 16 * band]);
  }

  __device__ __forceinline__ void multiply(const Slab& slab) {
    double right[col_bands][4];
#pragma unroll
    for (int e = 0; e < 4 * col_bands; ++e) {
      right[e / 4][e % 4] = slab.lines[depth + e % 4 * 4 + lane_id() % 4][left() + e / 4 * 8 + lane_id() / 4];
    }
#pragma unroll
    for (int i = 0; i < row_bands; ++i) {
      double rows[8];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Pair pair = rows_of(slab, 4 * k + lane_id() % 4, i);
        rows[2 * k] = pair.v[0];
        rows[2 * k + 1] = pair.v[1];
      }
#pragma unroll
      for (int j = 0; j < col_bands; ++j) ptx::mma_16x8x16(sums_[i * col_bands + j], rows, right[j]);
    }
  }

  __device__ __forceinline__ void store(DeviceView<double> c, const Slab& slab) const {
    const int rows = static_cast<int>(c.rows) - top();
#pragma unroll
    for (int e = 0; e < 2 * col_bands; ++e) {
      const int line = e / 2 * 8 + lane_id() % 4 * 2 + e % 2;
      if (left() + line >= c.cols) continue;
      double* const target = c.data + top() + (left() + line) * c.col_stride;
#pragma unroll
      for (int i = 0; i < row_bands; ++i) {
        const Pair before = rows_of(slab, line, i);
        const auto& sums = sums_[i * col_bands + e / 2];
        const Pair after{{before.v[0] - sums[e % 2], before.v[1] - sums[2 + e % 2]}};
        if (16 * i + 1 < rows) *reinterpret_cast<Pair*>(target + 16 * i) = after;
        if (16 * i + 1 == rows) target[16 * i] = after.v[0];
      }
    }
  }

  double sums_[row_bands * col_bands][4] = {};
};

__global__ void __launch_bounds__(block_threads, 1) update_tile(DeviceView<double> c, DeviceView<const double> h) {
  const Ring ring;
  ring.prepare(2 * warp_size, threads);
  ptx::PhaseBarrier::show_to_bulk_copies();
  const Tile tile(c);
  __syncthreads();
  if (thread_id() >= threads) {
    ptx::shrink_registers<40>();
    if (thread_id() < threads + warp_size) load_slabs(tile, h, ring);
  } else {
    ptx::grow_registers<232>();
    Worker().run(tile.view, static_cast<int>(h.cols / depth), ring);
  }
}

}  // namespace

cudaError_t update_trailing(cudaStream_t stream, DeviceView<double> c, DeviceView<const double> h) {
  return launch(update_tile, {stream, trapezoid::grid_for(c), block_threads, Ring::shared_bytes}, c, h);
}

}  // namespace gamhal::cuda
