#include "cuda/indefinite/route.hpp"

#include <algorithm>

#include "cuda/primitives/tile/shape.hpp"

namespace gamhal::cuda {
namespace {

/// With fewer pivots to a panel, the updates' passes over the remainder cost more than a launch for each pivot.
constexpr int least_width = 24;

}  // namespace

pivoted::ClusterShape PivotingRoute::cluster(Index rows) const {
  const Index usual = std::min(tuning.cluster_blocks, ceil_div(rows, tuning.block_rows));
  const Index wanted = rows <= tuning.largest_in_block ? 1 : std::max(usual, ceil_div(rows, tuning.largest_in_block));
  const Index blocks = std::min<Index>(wanted, most_blocks);
  return {static_cast<int>(blocks), static_cast<int>(round_up(ceil_div(rows, blocks), warp_size))};
}

PivotingRoute choose_pivoting_route(const GpuTraits& gpu, Index n, int largest_cluster) {
  PivotingRoute route{.in_cluster = true,
                      .most_blocks = std::clamp(largest_cluster, 1, pivoted::max_cluster_blocks),
                      .tuning = gpu.tuning->pivoting};
  // A later panel may go to one block, with more threads than the first one had.
  const int threads =
      std::max(route.cluster(n).threads, route.cluster(std::min(n, route.tuning.largest_in_block)).threads);
  if (!gpu.runs(KernelFamily::pivoting) || threads > pivoted::max_block_rows) return {};
  for (; route.width >= least_width; route.width -= tile::block) {
    if (pivoted::panel_shared_bytes(threads, route.width) <= gpu.shared_bytes_per_block) return route;
  }
  return {};
}

}  // namespace gamhal::cuda
