#include "cuda/qr/route.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

using cuda::QrKernel;

const cuda::GpuTraits h100 = cuda::traits_of({90, 132, 232'448});
const cuda::GpuTraits a100 = cuda::traits_of({80, 108, 166'912});

QrKernel kernel_for(const cuda::GpuTraits& gpu, Index m, Index n, Index batch, int largest_cluster = 16) {
  return cuda::choose_qr_route(gpu, {m, n, batch}, sizeof(float), largest_cluster).kernel;
}

HOST_TEST("the route of each regime") {
  CHECK(kernel_for(h100, 5, 0, 1) == QrKernel::none);
  CHECK(kernel_for(h100, 32, 32, 1) == QrKernel::tiny);
  CHECK(kernel_for(h100, 64, 16, 10'000) == QrKernel::small);
  CHECK(kernel_for(h100, 12, 7, 10'000) == QrKernel::tiny);
  CHECK(kernel_for(h100, 4096, 32, 1) == QrKernel::panel);
  CHECK(kernel_for(h100, 1, 33, 1) == QrKernel::left_looking);
  CHECK(kernel_for(h100, 4096, 4096, 2) == QrKernel::left_looking);
  CHECK(kernel_for(h100, 8192, 33, 1) == QrKernel::left_looking);
  CHECK(kernel_for(h100, 8193, 1, 1) == QrKernel::tall);
  CHECK(kernel_for(h100, 4097, 1, 1, 14) == QrKernel::tall);
  CHECK(kernel_for(h100, 2048, 2048, 8, 0) == QrKernel::tall);
  const cuda::GpuTraits vendor = cuda::traits_of({90, 132, 232'448}, Kernels::vendor);
  CHECK(kernel_for(vendor, 64, 16, 10'000) == QrKernel::vendor_batched);
  CHECK(kernel_for(vendor, 2048, 2048, 8) == QrKernel::vendor_looped);
}

HOST_TEST("without clusters, the shared memory decides where the tall route begins") {
  const auto fp64 = [](const cuda::GpuTraits& gpu, Index m, Index n) {
    return cuda::choose_qr_route(gpu, {m, n, 1}, sizeof(double), 1);
  };
  CHECK(!fp64(a100, 192, 64).in_halves);
  CHECK(fp64(a100, 193, 64).in_halves);
  CHECK(fp64(a100, 512, 64).mailboxes == 0);
  CHECK(fp64(a100, 513, 64).mailboxes == 2);
  CHECK(fp64(a100, 4096, 4096).cluster == cuda::qr::ClusterShape{8, 8});
  CHECK(fp64(a100, 512, 32).kernel == QrKernel::panel);
  CHECK(fp64(a100, 513, 32).kernel == QrKernel::tall);
  CHECK(fp64(a100, 8192, 33).kernel == QrKernel::left_looking);
  CHECK(fp64(a100, 8193, 1024).tall_columns == 64);
  CHECK(fp64(a100, 8193, 64).updates_in_two_turns);
  CHECK(fp64(cuda::traits_of({80, 14, 166'912}), 4097, 33).kernel == QrKernel::tall);
  const cuda::GpuTraits l4 = cuda::traits_of({89, 58, 101'376, 64});
  CHECK(fp64(l4, 128, 64).kernel == QrKernel::left_looking);
  CHECK(fp64(l4, 129, 64).kernel == QrKernel::vendor_looped);
  CHECK(fp64(l4, 512, 32).product.members == 0);
  CHECK(kernel_for(l4, 448, 64, 1, 1) == QrKernel::left_looking);
  CHECK(kernel_for(l4, 449, 64, 1, 1) == QrKernel::tall);
}

HOST_TEST("a cluster holds all its rows") {
  for (Index m = 1; m <= cuda::qr::cluster_rows; ++m) {
    for (const bool spread : {false, true}) {
      const auto [ranks, warps] = cuda::qr::cluster_for(m, cuda::qr::block_rows, spread);
      expect(ranks <= cuda::qr::max_ranks && warps <= cuda::qr::max_warps &&
                 ranks * warps * cuda::qr::tiles_per_warp * cuda::qr::tile_size >= m,
             "the cluster fits");
    }
  }
}

HOST_TEST("the workspace is at most the input and a constant") {
  for (const Index m : {1, 33, 128, 513, 4096, 8192, 8193, 1'000'000, 1'000'000'000}) {
    for (const Index n : {1, 16, 32, 33, 64, 1000, 4096, 100'000}) {
      for (const Index batch : {1, 7, 1000, 1'000'000}) {
        INFO(batch << " of " << m << " x " << n);
        if (m * n > (Index{1} << 36) / batch) continue;
        for (const cuda::GpuTraits& gpu : {h100, a100}) {
          const cuda::QrRoute route = cuda::choose_qr_route(gpu, {m, n, batch}, sizeof(double), gpu.clusters ? 16 : 1);
          expect(route.factor.members >= 1 && route.factor.members <= batch, "a pass has members");
          expect(8 * route.scratch_elements() + 4 * route.scratch_words() <=
                     8 * m * n * batch + cuda::qr_workspace_allowance,
                 "the workspace is bounded");
        }
      }
    }
  }
}

}  // namespace
}  // namespace gamhal::test
