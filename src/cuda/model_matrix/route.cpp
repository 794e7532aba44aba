#include "cuda/model_matrix/route.hpp"

#include <algorithm>
#include <limits>

#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

/// 256 MiB: a chunk that keeps cuBLAS at full speed, and the most for partial sums beyond the first.
constexpr Index largest_workspace = Index{1} << 25;

/// The split with the shortest estimated time. Blocks on the diagonal take an eighth longer, and come last.
int choose_gram_splits(const GpuTraits& gpu, Index n, Index p) {
  const Index slabs = ceil_div(n, Index{gram::depth} * gram::fold(p));
  const Index room = largest_workspace / (gram::fold(p) * gram::part_elements(p));
  const auto eighths = [&](Index splits) {
    const Index waves = ceil_div(splits * gram::tasks(p), gpu.multiprocessors);
    return (8 * waves + 1) * (ceil_div(slabs, splits) + gpu.tuning->model_matrix.block_overhead);
  };
  // With two tasks, a second wave would read all of X again, which takes longer than its products.
  const Index most = gpu.multiprocessors / (gram::tasks(p) == 2 ? 2 : 1);
  Index best = 1;
  for (Index splits = 2; splits <= std::min({room, slabs, most}); ++splits) {
    if (eighths(splits) < eighths(best)) best = splits;
  }
  return static_cast<int>(best);
}

}  // namespace

ModelMatrixRoute choose_model_matrix_route(const GpuTraits& gpu, Index max_rows, Index p) {
  ModelMatrixRoute route{.tuned = gpu.runs(KernelFamily::model_matrix, least_shared_kib) && gpu.fast_fp64};
  if (route.tuned) {
    route.deep_ring = gpu.runs(KernelFamily::model_matrix, ample_shared_kib);
    route.loader_warps = route.deep_ring && gpu.tensor_copies && gpu.warpgroup_products;
    route.gram_splits = choose_gram_splits(gpu, max_rows, p);
    route.paced_rows =
        gram::tasks(p) > 1 ? gpu.tuning->model_matrix.paced_elements / p : std::numeric_limits<Index>::max();
    route.most_thin_columns = thin_product::width;
    route.workspace_elements =
        std::max(Index{route.gram_splits} * gram::fold(p) * gram::part_elements(p), leverage::packed_elements(p));
  } else {
    // Half of the workspace is for the squares, and a chunk has a run for each.
    route.squares =
        std::clamp<Index>(largest_workspace / 2 / p / std::max(p, longest_run), 1, ceil_div(max_rows, longest_run));
    const Index room = round_up(ceil_div(largest_workspace / 2, p), warp_size);
    route.chunk_rows = std::min({max_rows, room, route.squares * longest_run});
    route.symmetric_product = p >= gpu.tuning->model_matrix.symmetric_product_from;
    route.workspace_elements = round_up(route.squares * p * p, warp_size) + route.chunk_rows * p;
  }
  route.workspace_elements = std::max(route.workspace_elements, thin_product::workspace_elements(max_rows, p));
  return route;
}

}  // namespace gamhal::cuda
