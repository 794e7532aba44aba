// Running a function object over a range of indices, on a thread each.
#pragma once

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {

template <class Body>
__global__ void each_index(Index count, Body body) {
  for (Index k = grid_thread_id(); k < count; k += grid_threads()) body(k);
}

/// Queues `body(k)` for each k below `count`, which is positive.
template <class Body>
cudaError_t for_each_index(cudaStream_t stream, Index count, const Body& body) {
  constexpr int threads = 256;
  return launch(each_index<Body>, {stream, strided_grid(count, threads), threads}, count, body);
}

}  // namespace gamhal::cuda
