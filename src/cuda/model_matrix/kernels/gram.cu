// A block owns some lower tiles of XᵀWX, summed over every `splits`-th slab of rows. A second kernel adds the blocks'
// partial sums in a fixed order.
//
// Four warps load slabs of four groups, and eight multiply them. Below the diagonal, those multiply two groups by the
// other two. On it, they share the lower triangles of both pairs, and XᵀWz. Either way each tensor core has two warps
// with the same work. The weights are applied to one operand, in registers.
#include "cuda/model_matrix/kernels/gram.hpp"

#include <limits>

#include "cuda/model_matrix/kernels/gram_loader.cuh"
#include "cuda/model_matrix/kernels/gram_shares.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"
#include "cuda/primitives/results.cuh"

namespace gamhal::cuda {
namespace gram {
namespace {

constexpr int block_threads = threads + groups * warp_size;

template <class Share>
__device__ __forceinline__ void run(const GramJob& job, const Task& task, Ring ring, Share share) {
  constexpr int run_slabs = longest_run / depth;
  auto& carried = ring.extra();
  carried.clear();
  // The two warps of a tensor core carry at different times.
  const int stagger = warp_id() / 4 * (run_slabs / 2);
#pragma unroll 1
  for (int left = task.slabs + stagger; left > stagger; --left) {
    if (left % run_slabs == 0) share.for_each_fragment([&](int k, double(&sums)[4]) { carried.carry(k, sums); });
    share.add(ring.await());
    ring.release();
  }
  share.for_each_fragment([&](int k, double(&sums)[4]) { carried.finish(k, sums); });
  share.store(job, task);
}

/// The warps take the shares of one triangle after another.
template <int Groups, int Number = 0>
__device__ __forceinline__ void run_triangles(const GramJob& job, const Task& task, Ring ring) {
  constexpr int shares = Groups * side / (2 * band_rows);
  const int first_group = warp_id() / shares * Groups;
  if (warp_id() % shares != Number) {
    if constexpr (Number + 1 < shares) run_triangles<Groups, Number + 1>(job, task, ring);
  } else if (job.response.rows > 0) {
    run(job, task, ring, Trapezoids<Groups, Number, true>{first_group});
  } else {
    run(job, task, ring, Trapezoids<Groups, Number, false>{first_group});
  }
}

__device__ __forceinline__ void multiply_slabs(const GramJob& job, const Task& task, Ring ring) {
  if (task.fold == groups) {
    run_triangles<1>(job, task, ring);
  } else if (task.diagonal) {
    run_triangles<2>(job, task, ring);
  } else {
    run(job, task, ring, Rectangle{2 + warp_id() / 2 % 2, warp_id() % 2 * (side / 2), warp_id() / 4});
  }
}

template <bool ByBoxes>
__global__ void __launch_bounds__(block_threads, 1)
    sum_gram_parts(const __grid_constant__ GramJob job, const __grid_constant__ ptx::BoxMap boxes) {
  const Ring ring;
  ring.prepare(fillers(ByBoxes), threads);
  ptx::PhaseBarrier::show_to_bulk_copies();
  fill_absent_weights(job, ring);
  __syncthreads();
  if (thread_id() >= threads) {
    ptx::shrink_registers<40>();
    load_slabs<ByBoxes>(job, boxes, Task(job), ring);
  } else {
    ptx::grow_registers<232>();
    multiply_slabs(job, Task(job), ring);
  }
}

/// `slices` threads, each in another warp, own one element of the result. Column p stands for XᵀWz.
__global__ void __launch_bounds__(threads) add_gram_parts(const __grid_constant__ GramJob job, int slices) {
  __shared__ double sums[threads];
  const Index p = job.x.cols;
  const int rows = threads / slices;
  const Index row = Index{blockIdx.y} * rows + thread_id() % rows;
  const Index col = blockIdx.x;
  const bool owned = row < p && (col == p || row >= col);
  const Index offset =
      col == p ? tile_offset(tiles(p), 0) + row : tile_offset(row / side, col / side) + row % side + col % side * side;
  const int parts = owned ? job.splits * fold(p) : 0;
  double sum = 0;
#pragma unroll 8
  for (int part = thread_id() / rows; part < parts; part += slices) sum += job.parts[part * part_elements(p) + offset];
  sums[thread_id()] = sum;
  __syncthreads();
  if (!owned || thread_id() >= rows) return;
  for (int slice = 1; slice < slices; ++slice) sum += sums[thread_id() + slice * rows];
  double* target = col == p ? job.xtwz.address(row, 0) : job.xtwx.address(row, col);
  if (job.accumulate) sum += *target;
  write_finite(target, sum, job.reporter);
  if (col < row) *job.xtwx.address(col, row) = sum;
}

/// The corner of a box is a pair of ints, even one that lies beyond X.
bool suits_boxes(DeviceView<const double> x) {
  constexpr Index most = std::numeric_limits<int>::max() - groups * side;
  return has_aligned_columns(x) && x.rows <= most && x.col_stride <= most;
}

cudaError_t sum_parts(cudaStream_t stream, const GramJob& job) {
  const Index blocks = tasks(job.x.cols) * job.splits;
  const bool by_boxes = suits_boxes(job.x);
  ptx::BoxMap boxes{};
  cudaError_t status = by_boxes ? ptx::map_boxes(job.x, side, boxes) : cudaSuccess;
  if (status == cudaSuccess && job.pace != nullptr) {
    const auto words = static_cast<std::size_t>(pace_words(job.x.cols, job.splits, job.multiprocessors));
    status = cudaMemsetAsync(job.pace, 0, words * sizeof(int), stream);
  }
  if (status != cudaSuccess) return status;
  return launch(by_boxes ? sum_gram_parts<true> : sum_gram_parts<false>,
                {stream, dim3(static_cast<unsigned>(blocks)), block_threads, Ring::shared_bytes}, job, boxes);
}

}  // namespace
}  // namespace gram

cudaError_t form_gram(cudaStream_t stream, const GramJob& job) {
  using gram::threads;
  const Index p = job.x.cols;
  const cudaError_t status = gram::sum_parts(stream, job);
  if (status != cudaSuccess) return status;
  // Many parts come with few elements, which alone would not fill the GPU.
  const int slices = job.splits * gram::fold(p) > 48 ? threads / warp_size : 1;
  const dim3 elements(static_cast<unsigned>(p + job.xtwz.cols), static_cast<unsigned>(ceil_div(p, threads / slices)));
  return launch(gram::add_gram_parts, {stream, elements, threads}, job, slices);
}

}  // namespace gamhal::cuda
