// The eight warps of a Gram kernel that multiply slabs of four groups.
//
// Below the diagonal, they multiply two groups by the other two. On it, they share the lower triangles of both pairs,
// and XᵀWz. Either way each tensor core has two warps with the same work. The weights are applied to one operand, in
// registers.
#pragma once

#include "cuda/model_matrix/kernels/gram_shares.cuh"

namespace gamhal::cuda::gram {

template <class Source, class Share>
__device__ __forceinline__ void run(const GramJob& job, const Task& task, Source slabs, Share share) {
  constexpr int run_slabs = longest_run / depth;
  auto& carried = slabs.extra();
  carried.clear();
  // The two warps of a tensor core carry at different times.
  const int stagger = warp_id() / 4 * (run_slabs / 2);
#pragma unroll 1
  for (int left = task.slabs + stagger; left > stagger; --left) {
    if (left % run_slabs == 0) share.for_each_fragment([&](int k, double(&sums)[4]) { carried.carry(k, sums); });
    share.add(slabs.await());
    slabs.release();
  }
  share.for_each_fragment([&](int k, double(&sums)[4]) { carried.finish(k, sums); });
  share.store(job, task);
}

/// The warps take the shares of one triangle after another.
template <int Groups, int Number = 0, class Source>
__device__ __forceinline__ void run_triangles(const GramJob& job, const Task& task, Source slabs) {
  constexpr int shares = Groups * side / (2 * band_rows);
  const int first_group = warp_id() / shares * Groups;
  if (warp_id() % shares != Number) {
    if constexpr (Number + 1 < shares) run_triangles<Groups, Number + 1>(job, task, slabs);
  } else if (job.response.rows > 0) {
    run(job, task, slabs, Trapezoids<Groups, Number, true>{first_group});
  } else {
    run(job, task, slabs, Trapezoids<Groups, Number, false>{first_group});
  }
}

/// The Source gives the slabs as a ring does, and has the carried sums.
template <class Source>
__device__ __forceinline__ void multiply_slabs(const GramJob& job, const Task& task, Source slabs) {
  if (task.fold == groups) {
    run_triangles<1>(job, task, slabs);
  } else if (task.diagonal) {
    run_triangles<2>(job, task, slabs);
  } else {
    run(job, task, slabs, Rectangle{2 + warp_id() / 2 % 2, warp_id() % 2 * (side / 2), warp_id() / 4});
  }
}

}  // namespace gamhal::cuda::gram
