// The choice of kernels and workspace for the pivoted factorizations, without a GPU.
#include <algorithm>
#include <utility>

#include "cuda/indefinite/route.hpp"
#include "cuda/pivoted_qr/route.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

const cuda::GpuTraits hopper = cuda::traits_of({90, 132, 232'448});

HOST_TEST("every panel of a pivoted Cholesky factor fits its cluster") {
  cuda::GpuTraits smaller = hopper;
  smaller.shared_bytes_per_block = 101'376;
  for (const auto& [gpu, largest] : {std::pair{hopper, 16}, {hopper, 8}, {smaller, 0}}) {
    for (Index n = 1; n < 20'000; n += 1 + n / 50) {
      const cuda::PivotingRoute route = cuda::choose_pivoting_route(gpu, n, largest);
      for (Index rows = n; rows > 0 && route.in_cluster; rows -= route.width) {
        const auto [blocks, threads] = route.cluster(rows);
        expect(Index{blocks} * threads >= rows && threads <= cuda::pivoted::max_block_rows &&
                   blocks <= std::max(largest, 1) &&
                   cuda::pivoted::panel_shared_bytes(threads, route.width) <= gpu.shared_bytes_per_block,
               "a panel fits");
      }
    }
  }
  CHECK(cuda::choose_pivoting_route(hopper, 16'384, 16).in_cluster);
  CHECK(!cuda::choose_pivoting_route(hopper, 8193, 8).in_cluster);
  CHECK(!cuda::choose_pivoting_route(cuda::traits_of({90, 132, 232'448}, Kernels::vendor), 100, 16).in_cluster);
}

HOST_TEST("the matrices that pivoted QR keeps are no larger than its input") {
  for (Index m = 1; m < 100'000; m += 1 + m / 3) {
    for (Index n = 1; n < 100'000; n += 1 + n / 3) {
      const auto route = cuda::choose_pivoted_qr_route(hopper, {m, n, 1, SolutionKind::minimum_norm}, sizeof(double));
      expect((route.reduces ? n * n : 0) + n * route.basis_vectors <= m * n, "the workspace");
      expect(route.block.leading == 0 || route.block.leading >= route.rows, "a cached member fits its copy");
    }
  }
  CHECK(cuda::choose_pivoted_qr_route(hopper, {100'000, 512, 1}, sizeof(double)).spread_blocks > 100);
  CHECK(cuda::choose_pivoted_qr_route(hopper, {1000, 512, 640}, sizeof(double)).spread_blocks == 0);
}

}  // namespace
}  // namespace gamhal::test
