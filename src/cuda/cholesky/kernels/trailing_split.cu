// A block owns one tile of C on or below the diagonal. One thread brings both halves of H into shared memory, and two
// warpgroups, each for 64 columns, take turns at the tensor cores.
//
// One load serves all three products. The tensor cores truncate as they accumulate, so they sum only one slab, the
// small products first. While the other warpgroup multiplies, ordinary additions carry that sum into C.
#include "cuda/cholesky/kernels/trailing.hpp"
#include "cuda/cholesky/kernels/trapezoid.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/half_fragments.cuh"
#include "cuda/primitives/ptx/tensor_copy.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"
#include "cuda/primitives/slab_ring.cuh"

namespace gamhal::cuda {
namespace {

using trapezoid::side;
using Tile = trapezoid::Tile<float>;

/// The halves are copied as if each four were a double, so that a row of H is a column of a box.
constexpr int halves_in_double = sizeof(double) / sizeof(HalfBits);
constexpr int depth = ptx::box_rows * halves_in_double;
constexpr int steps = depth / 16;
constexpr int threads = 256;  ///< That multiply.
constexpr int block_threads = threads + 4 * warp_size;
constexpr float product_scale = half_scale * half_scale;

using Box = double[side * ptx::box_rows];

/// Rows of H, for the tile's rows and for its columns: the high half, then the low.
struct Slab {
  Box for_rows[2];
  Box for_cols[2];
};

using Ring = SlabRing<Slab, 1024, 3>;
static_assert(Ring::shared_bytes <= trailing_shared_kib * 1024);

struct Job {
  ptx::BoxMap halves[2];
  int member_rows[2];  ///< From one member of each half to the next.
  int slabs;
  DeviceView<float> c;
};

/// Rows beyond the tile meet only sums that are dropped.
__device__ __forceinline__ void load_slabs(const Job& job, const Tile& tile, Ring ring) {
#pragma unroll 1
  for (int number = 0; number < job.slabs; ++number) {
    ring.produce([&](Slab& slab, ptx::PhaseBarrier& full) {
      full.arrive_expecting(sizeof(Slab));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int first = tile.member * job.member_rows[half];
        ptx::copy_box(slab.for_rows[half], job.halves[half], number * ptx::box_rows, first + tile.top, full);
        ptx::copy_box(slab.for_cols[half], job.halves[half], number * ptx::box_rows, first + tile.left, full);
      }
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
      multiply(ring.await());
      ring.release();
      carry();
    }
    for_each_pair(c, [&](const float* totals, float* target, bool both) {
      if (both) *reinterpret_cast<Pair*>(target) = {{totals[0], totals[1]}};
      if (!both) *target = totals[0];
    });
  }

 private:
  using Pair = Pack<float, 2>;
  static constexpr int count = side / 2;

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

  __device__ __forceinline__ void multiply(const Slab& slab) {
    std::uint32_t cols[2][steps][4];
    const int line = warp_id() * 16 + lane_id() % 16;
#pragma unroll
    for (int e = 0; e < 2 * steps; ++e) {
      const int chunk = (e % steps * 2 + lane_id() / 16) ^ line % 8;
      ptx::load_half_blocks<false>(cols[e / steps][e % steps],
                                   &slab.for_cols[e / steps][line * ptx::box_rows + chunk * 2]);
      ptx::pin_operand(cols[e / steps][e % steps]);
    }
    const auto start = [&](int col_half, int row_half) {
      const std::uint32_t rows = ptx::shared_address_of(slab.for_rows[row_half]) / 16;
#pragma unroll
      for (int step = 0; step < steps; ++step) ptx::start_product<false>(sums_, cols[col_half][step], rows + 2 * step);
    };
    ptx::pin_sums(sums_);
    ptx::begin_products();
    start(0, 1);
    start(1, 0);
    start(0, 0);
    ptx::commit_products();
    ptx::wait_products<0>();
    ptx::pin_sums(sums_);
  }

  /// Subtracts the sums from the totals. What that rounds away stays in the sums.
  __device__ __forceinline__ void carry() {
#pragma unroll
    for (int e = 0; e < count; ++e) {
      const float total = fmaf(sums_[e], -1 / product_scale, totals_[e]);
      sums_[e] = fmaf(total - totals_[e], product_scale, sums_[e]);
      totals_[e] = total;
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

/// One map serves all the members.
cudaError_t map_half(DeviceView<const HalfBits> half, ptx::BoxMap& map, int& member_rows) {
  member_rows = static_cast<int>(half.batch_stride / half.row_stride);
  const auto boxes = DeviceView<const double>::col_major(
      reinterpret_cast<const double*>(half.data), half.cols / halves_in_double,
      half.rows + (half.batch - 1) * member_rows, half.row_stride / halves_in_double);
  return ptx::map_boxes(boxes, side, map);
}

}  // namespace

cudaError_t update_trailing(cudaStream_t stream, DeviceView<float> c, DeviceView<const HalfBits> high,
                            DeviceView<const HalfBits> low) {
  Job job{.halves = {}, .member_rows = {}, .slabs = static_cast<int>(high.cols / depth), .c = c};
  cudaError_t status = map_half(high, job.halves[0], job.member_rows[0]);
  if (status == cudaSuccess) status = map_half(low, job.halves[1], job.member_rows[1]);
  if (status != cudaSuccess) return status;
  return launch(update_split_tile, {stream, trapezoid::grid_for(c), block_threads, Ring::shared_bytes}, job);
}

}  // namespace gamhal::cuda
