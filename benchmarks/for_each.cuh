// Running a function object over a range of indices, on a thread or a warp each.
#pragma once

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::bench {

template <int Lanes, class Body>
__global__ void for_each_kernel(Index count, Body body) {
  for (Index k = cuda::grid_thread_id() / Lanes; k < count; k += cuda::grid_threads() / Lanes) body(k);
}

/// Queues `body(k)` for each k below `count`, on `Lanes` adjacent threads.
template <int Lanes = 1, class Body>
cudaError_t for_each(cudaStream_t stream, Index count, const Body& body) {
  constexpr int threads = 256;
  return cuda::launch(for_each_kernel<Lanes, Body>, {stream, cuda::strided_grid(count, threads / Lanes), threads},
                      count, body);
}

}  // namespace gamhal::bench
