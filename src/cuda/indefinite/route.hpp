// How the pivoted Cholesky factorization finds the pivots of a panel. Pure functions of the order and the GPU.
#pragma once

#include "cuda/indefinite/kernels/geometry.hpp"
#include "cuda/runtime/gpu_traits.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {

struct PivotingRoute {
  /// Whether a panel is one launch that keeps it in shared memory, or a launch for each pivot.
  bool in_cluster = false;
  int width = pivoted::max_width;
  int most_blocks = 1;
  PivotingTuning tuning{};

  /// For a panel with this many rows.
  [[nodiscard]] pivoted::ClusterShape cluster(Index rows) const;
};

/// `largest_cluster` is the most blocks that the GPU can put in a cluster of the panel's kernel, or 0.
PivotingRoute choose_pivoting_route(const GpuTraits& gpu, Index n, int largest_cluster);

}  // namespace gamhal::cuda
