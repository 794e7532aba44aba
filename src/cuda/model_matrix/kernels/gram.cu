// A block owns some lower tiles of XᵀWX, summed over every `splits`-th slab of rows. A second kernel adds the blocks'
// partial sums in a fixed order.
#include "cuda/model_matrix/kernels/gram.hpp"

#include "cuda/model_matrix/kernels/gram_copies.cuh"
#include "cuda/model_matrix/kernels/gram_sums.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/results.cuh"

namespace gamhal::cuda {
namespace gram {
namespace {

using PlainRing = SlabRing<Slab, 128, 4>;
static_assert(PlainRing::shared_bytes <= least_shared_kib * 1024);

/// Slabs that the multiplying warps load for themselves, half a group each. There is no shared memory left for the
/// carried sums, so they are the thread's own.
class OwnSlabs {
 public:
  __device__ OwnSlabs(const GramJob& job, const Task& task)
      : job_(&job),
        top_(Index{task.split * task.fold + task.set(group())} * depth),
        step_(job.splits * task.fold * depth),
        left_(task.tile(group()) * side + first_column()) {
    ring_.prepare(threads, threads);
    __syncthreads();
    fill_absent_weights(job, ring_);
    __syncthreads();
#pragma unroll 1
    for (int slot = 0; slot < PlainRing::ahead; ++slot) fill(slot);
  }

  __device__ auto& extra() { return carried_; }
  __device__ __forceinline__ const Slab& await() {
    const Slab& slab = ring_.acquire();
    fill(ring_.vacant());
    return slab;
  }
  __device__ __forceinline__ void release() { ring_.release(); }

 private:
  static __device__ int group() { return warp_id() % groups; }
  static __device__ int first_column() { return warp_id() / groups * (side / 2); }

  __device__ __forceinline__ void fill(int slot) {
    ring_.fill(slot, [&](Slab& slab, ptx::PhaseBarrier& /*full*/) {
      start_columns<side / 2>(slab.x[group()] + first_column() * depth, job_->x, top_, left_);
      if (first_column() == 0) start_vectors(slab, *job_, group(), top_);
    });
    top_ += step_;
  }

  const GramJob* job_;
  Index top_;
  int step_;
  int left_;
  PlainRing ring_;
  CarriedSums<most_fragments, 1> carried_{};
};

__global__ void __launch_bounds__(threads, 1) sum_own_slabs(const __grid_constant__ GramJob job) {
  const Task task(job);
  multiply_slabs(job, task, OwnSlabs(job, task));
  PlainRing::drain();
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

cudaError_t sum_parts(cudaStream_t stream, const GramJob& job) {
  if (job.loader_warps) return sum_parts_with_loaders(stream, job);
  const dim3 grid(static_cast<unsigned>(tasks(job.x.cols) * job.splits));
  return launch(sum_own_slabs, {stream, grid, threads, PlainRing::shared_bytes}, job);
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
