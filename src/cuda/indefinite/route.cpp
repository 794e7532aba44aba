#include "cuda/indefinite/route.hpp"

#include <algorithm>

#include "cuda/primitives/tile/shape.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

/// With fewer pivots to a panel, the updates' passes over the remainder cost more than a launch for each pivot.
constexpr int least_width = 24;

}  // namespace

pivoted::ClusterShape pivoting_cluster(const GpuTraits& gpu, Index rows) {
  const PivotingTuning& tuning = gpu.tuning->pivoting;
  const bool alone = !gpu.clusters || rows <= tuning.largest_in_block;
  const Index blocks = alone ? 1 : std::min<Index>(pivoted::max_cluster_blocks, ceil_div(rows, tuning.block_rows));
  return {static_cast<int>(blocks), static_cast<int>(round_up(ceil_div(rows, blocks), warp_size))};
}

PivotingRoute choose_pivoting_route(const GpuTraits& gpu, Index n) {
  const PivotingTuning& tuning = gpu.tuning->pivoting;
  // A later panel may go to one block, with more threads than the first one had.
  const int threads =
      std::max(pivoting_cluster(gpu, n).threads, pivoting_cluster(gpu, std::min(n, tuning.largest_in_block)).threads);
  if (!gpu.own_kernels || n > tuning.largest_in_cluster || threads > pivoted::max_block_rows) return {};
  for (int width = pivoted::max_width; width >= least_width; width -= tile::block) {
    if (pivoted::panel_shared_bytes(threads, width) <= gpu.shared_bytes_per_block) return {true, width};
  }
  return {};
}

}  // namespace gamhal::cuda
