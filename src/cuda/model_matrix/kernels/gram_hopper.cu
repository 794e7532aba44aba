// The Gram kernel for Hopper: four more warps load the slabs, and give their registers to the eight that multiply.
#include <limits>

#include "cuda/model_matrix/kernels/gram_loader.cuh"
#include "cuda/model_matrix/kernels/gram_sums.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"

namespace gamhal::cuda::gram {
namespace {

constexpr int block_threads = threads + groups * warp_size;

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

/// The corner of a box is a pair of ints, even one that lies beyond X.
bool suits_boxes(DeviceView<const double> x) {
  constexpr Index most = std::numeric_limits<int>::max() - groups * side;
  return has_aligned_columns(x) && x.rows <= most && x.col_stride <= most;
}

}  // namespace

cudaError_t sum_parts_with_loaders(cudaStream_t stream, const GramJob& job) {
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

}  // namespace gamhal::cuda::gram
