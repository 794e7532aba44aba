// Matrices of one strip: each is read once, factored in a team's registers, and written once.
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

template <class T, int Groups>
__global__ void __launch_bounds__(max_warps* warp_size, sizeof(T) * Groups > 16 ? 1 : 2) factor_panel(PanelJob<T> job) {
  const Index member = job.team.ranks > 1 ? ptx::cluster_index() : blockIdx.x;
  if (job.resets_status && ptx::block_thread() == 0) job.status.reporter.members[job.status.first_member + member] = 0;
  Team<T> team(*ptx::block_shared<Mailbox<T>>(), job.team);
  const int first = team.first_tile();
  const Window<T> window(job.a, member, 0, job.a.rows, 0);
  Strip<T, Groups> strip;
  window.load(strip, first, team.size());
  scale_strip(team, strip, scaled_exponent(team_rows));

  const int steps = static_cast<int>(job.tau.rows);
  const T tau = Panel<T, Groups, false>(team, strip, 0, first == 0).factor(steps);
  if (first == 0 && lane_column() < steps) *job.tau.address(lane_column(), 0, member) = tau;

  bool finite = true;
#pragma unroll
  for (int s = 0; s < tiles_per_warp; ++s) {
    if (s < strip.count) finite &= unscale_tile(team, strip.tiles[s], (first + s * team.size()) * tile_size);
  }
  window.store(strip, first, team.size());
  if (!finite && lane_id() == 0) report_not_finite(job.status, member);
  team.leave();
}

}  // namespace

cudaError_t find_tuned_kernels(bool& found) { return ptx::find_clusters(factor_panel<float, 2>, found); }

template <class T>
cudaError_t factor_panels(cudaStream_t stream, const PanelJob<T>& job) {
  const Launch shape{stream, dim3(static_cast<unsigned>(job.a.batch)), job.team.warps * warp_size, sizeof(Mailbox<T>)};
  return ptx::launch_clusters(job.a.cols <= 16 ? factor_panel<T, 2> : factor_panel<T, 4>, shape, job.team.ranks, job);
}

template cudaError_t factor_panels(cudaStream_t, const PanelJob<float>&);
template cudaError_t factor_panels(cudaStream_t, const PanelJob<double>&);

}  // namespace gamhal::cuda::qr
