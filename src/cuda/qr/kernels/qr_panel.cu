// Matrices of one block column: each is read once, factored in a cluster's registers, and written once.
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

template <class T>
struct PanelSpace {
  ReductionSpace<T> reductions;
  T inbox[inbox_elements];
};

template <class T, int Groups>
__global__ void __launch_bounds__(max_warps* warp_size, sizeof(T) * Groups > 16 ? 1 : 2) factor_panel(PanelJob<T> job) {
  const Index member = job.cluster.ranks > 1 ? ptx::cluster_index() : blockIdx.x;
  if (job.status.skipped.has(member)) return;
  if (job.resets_status && ptx::block_thread() == 0) job.status.reporter.members[job.status.first_member + member] = 0;
  auto& space = *ptx::block_shared<PanelSpace<T>>();
  Cluster<T> cluster(space.reductions, job.cluster);
  cluster.use_inbox(space.inbox);
  const int first = cluster.first_tile();
  const Window<T> window(job.a, member, 0, job.a.rows, 0);
  WarpTiles<T, Groups> held;
  window.load(held, first, cluster.size());
  scale_tiles(cluster, held, scaled_exponent(cluster_rows));

  const int steps = static_cast<int>(job.tau.rows);
  const T tau = Panel<T, Groups, false>(cluster, held, 0, first == 0).factor(steps);
  if (first == 0 && lane_column() < steps) *job.tau.address(lane_column(), 0, member) = tau;

  bool finite = true;
#pragma unroll
  for (int s = 0; s < tiles_per_warp; ++s) {
    if (s < held.count) finite &= unscale_tile(cluster, held.tiles[s], (first + s * cluster.size()) * tile_size);
  }
  window.store(held, first, cluster.size());
  if (!finite && lane_id() == 0) report_not_finite(job.status, member);
  cluster.leave();
}

}  // namespace

template <class T>
cudaError_t factor_panels(cudaStream_t stream, const PanelJob<T>& job) {
  const std::size_t shared = job.cluster.ranks > 1 ? sizeof(PanelSpace<T>) : sizeof(ReductionSpace<T>);
  const Launch shape{stream, dim3(static_cast<unsigned>(job.a.batch)), job.cluster.warps * warp_size, shared};
  return ptx::launch_clusters(job.a.cols <= 16 ? factor_panel<T, 2> : factor_panel<T, 4>, shape, job.cluster.ranks,
                              job);
}

template cudaError_t factor_panels(cudaStream_t, const PanelJob<float>&);
template cudaError_t factor_panels(cudaStream_t, const PanelJob<double>&);

}  // namespace gamhal::cuda::qr
