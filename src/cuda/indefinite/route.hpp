// How the pivoted Cholesky factorization finds the pivots of a panel. Pure functions of the order and the GPU.
#pragma once

#include "cuda/indefinite/kernels/geometry.hpp"
#include "cuda/runtime/gpu_traits.hpp"

namespace gamhal::cuda {

struct PivotingRoute {
  /// Whether a panel is one launch that keeps it in shared memory, or a launch for each pivot.
  bool in_cluster = false;
  int width = pivoted::max_width;
};

PivotingRoute choose_pivoting_route(const GpuTraits& gpu, Index n);

/// For a panel of that route with this many rows.
pivoted::ClusterShape pivoting_cluster(const GpuTraits& gpu, Index rows);

}  // namespace gamhal::cuda
