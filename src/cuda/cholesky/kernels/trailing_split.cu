// A block owns one tile of C on or below the diagonal. One thread brings both halves of H into shared memory, and two
// warpgroups, each for 64 columns, take turns at the tensor cores.
#include "cuda/cholesky/kernels/half_boxes.cuh"
#include "cuda/cholesky/kernels/trailing.hpp"
#include "cuda/cholesky/kernels/trapezoid.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/slab_ring.cuh"

namespace gamhal::cuda {
namespace {

using trapezoid::side;
using Tile = trapezoid::Tile<float>;

using Slab = half_boxes::Slab<2>;

constexpr int threads = 256;  ///< That multiply.
constexpr int block_threads = threads + 4 * warp_size;

using Ring = SlabRing<Slab, 1024, 3>;
static_assert(Ring::shared_bytes <= trailing_shared_kib * 1024);

struct Job {
  half_boxes::Maps maps;
  int slabs;
  DeviceView<float> c;
};

__device__ __forceinline__ void load_slabs(const Job& job, const Tile& tile, Ring ring) {
#pragma unroll 1
  for (int number = 0; number < job.slabs; ++number) {
    ring.produce([&](Slab& slab, ptx::PhaseBarrier& full) {
      slab.start(job.maps, tile.member, tile.left, tile.top, number * half_boxes::depth, full);
    });
  }
  Ring::drain();
}

/// It forms the tile's transpose, so that a lane's pairs of sums are adjacent in C.
class Worker {
 public:
  __device__ __forceinline__ void run(const Job& job, DeviceView<float> c, Ring ring) {
    // A column's padding completes its last pair.
    for_each_pair(c, [&](float* totals, const float* source, bool /*both*/) {
      const Pair pair = *reinterpret_cast<const Pair*>(source);
      totals[0] = pair.v[0];
      totals[1] = pair.v[1];
    });
#pragma unroll 2
    for (int number = 0; number < job.slabs; ++number) {
      ring.await().multiply(sums_);
      ring.release();
#pragma unroll
      for (int e = 0; e < count; ++e) half_boxes::carry(totals_[e], sums_[e]);
    }
    for_each_pair(c, [&](const float* totals, float* target, bool both) {
      if (both) *reinterpret_cast<Pair*>(target) = {{totals[0], totals[1]}};
      if (!both) *target = totals[0];
    });
  }

 private:
  using Pair = Pack<float, 2>;
  static constexpr int count = half_boxes::sum_count;

  template <class Visit>
  __device__ __forceinline__ void for_each_pair(DeviceView<float> c, const Visit& visit) {
    const int rows = static_cast<int>(c.rows) - lane_id() % 4 * 2;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int col = warp_id() * 16 + half * 8 + lane_id() / 4;
      float* const column = c.data + lane_id() % 4 * 2 + col * c.col_stride;
#pragma unroll
      for (int row = 0; row < side; row += 8) {
        if (col < c.cols && row < rows) visit(&totals_[row / 2 + half * 2], column + row, row + 1 < rows);
      }
    }
  }

  float totals_[count] = {};
  float sums_[count] = {};
};

__global__ void __launch_bounds__(block_threads, 1) update_split_tile(const __grid_constant__ Job job) {
  const Ring ring;
  ring.prepare(2, threads);
  ptx::PhaseBarrier::show_to_bulk_copies();
  const Tile tile(job.c);
  __syncthreads();
  if (thread_id() >= threads) {
    ptx::shrink_registers<40>();
    if (thread_id() == threads) load_slabs(job, tile, ring);
  } else {
    ptx::grow_registers<232>();
    Worker().run(job, tile.view, ring);
  }
}

}  // namespace

cudaError_t update_trailing(cudaStream_t stream, DeviceView<float> c, DeviceView<const HalfBits> high,
                            DeviceView<const HalfBits> low) {
  Job job{.maps = {}, .slabs = static_cast<int>(high.cols / half_boxes::depth), .c = c};
  if (const cudaError_t status = job.maps.make(high, low); status != cudaSuccess) return status;
  return launch(update_split_tile, {stream, trapezoid::grid_for(c), block_threads, Ring::shared_bytes}, job);
}

}  // namespace gamhal::cuda
