// The choice of kernels, which needs no GPU.
#include <algorithm>

#include "cuda/cholesky/route.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

using cuda::CholeskyKernel;

const cuda::GpuTraits h100 = cuda::traits_of({90, 132, 232'448});

CholeskyKernel kernel_for(const cuda::GpuTraits& gpu, Index n, Index batch,
                          std::size_t element_bytes = sizeof(double)) {
  return cuda::choose_cholesky_route(gpu, {n, batch}, element_bytes).kernel;
}

HOST_TEST("the kernels of each size") {
  for (const Index batch : {1, 1000}) {
    CHECK(kernel_for(h100, 16, batch) == CholeskyKernel::registers);
    CHECK(kernel_for(h100, 32, batch) == (batch == 1 ? CholeskyKernel::block : CholeskyKernel::registers));
    CHECK(kernel_for(h100, 33, batch) == CholeskyKernel::block);
    CHECK(kernel_for(h100, 128, batch) == CholeskyKernel::block);
    CHECK(kernel_for(h100, 129, batch) == CholeskyKernel::tiles);
  }
  CHECK(kernel_for(h100, 4097, 1, sizeof(float)) == CholeskyKernel::panels);
  CHECK(kernel_for(h100, 10'240, 1) == CholeskyKernel::tiles);
  CHECK(kernel_for(h100, 10'241, 1) == CholeskyKernel::panels);
}

HOST_TEST("the tile kernel thins its blocks only while the chain of tiles bounds it") {
  const auto resident = [](Index n, Index batch) {
    return cuda::choose_cholesky_route(h100, {n, batch}, 8).most_resident;
  };
  CHECK(resident(1024, 1) == 1);
  CHECK(resident(4096, 1) == 2);
  CHECK(resident(512, 640) == 0);
}

HOST_TEST("only light work in fast fp64 takes the kernels that repeat some of it") {
  const auto route = [](Index n, Index batch, std::size_t element_bytes = sizeof(double)) {
    return cuda::choose_cholesky_route(h100, {n, batch}, element_bytes);
  };
  CHECK(route(128, 132).alone);
  CHECK_FALSE(route(128, 133).alone);
  CHECK_FALSE(route(64, 1, sizeof(float)).alone);
  CHECK(route(129, 1).short_chain);
  CHECK(route(2048, 2).short_chain);
  CHECK_FALSE(route(2048, 8).short_chain);
  CHECK_FALSE(route(256, 64).short_chain);
  CHECK_FALSE(route(512, 1, sizeof(float)).short_chain);
}

HOST_TEST("a card with 99 KiB and slow fp64 has shorter kernels, and refines early") {
  const cuda::GpuTraits l4 = cuda::traits_of({89, 58, 101'376, 64, 80, 2.04e9, 3e11});
  CHECK(kernel_for(l4, 64, 1) == CholeskyKernel::block);
  CHECK(kernel_for(l4, 65, 1) == CholeskyKernel::tiles);
  CHECK_FALSE(cuda::choose_cholesky_route(l4, {64, 1}, 8).alone);
  CHECK_FALSE(cuda::choose_cholesky_route(l4, {512, 1}, 8).short_chain);
  CHECK(kernel_for(l4, 128, 1, sizeof(float)) == CholeskyKernel::block);
  const cuda::CholeskyRoute route = cuda::choose_cholesky_route(l4, {1000, 1}, sizeof(double));
  CHECK((route.short_pipeline && !route.overlaps_solve));
  CHECK(cuda::refinement_pays(l4, 1500, 1));
  CHECK_FALSE(cuda::refinement_pays(l4, 500, 1));
  const auto costs = cuda::refinement_costs(l4, 16'384);
  CHECK((costs.direct_solve > 200 && costs.split_factor < costs.direct_solve / 30));
}

HOST_TEST("Kernels::vendor, and too little shared memory, give cuSOLVER and never refine unasked") {
  for (const cuda::GpuTraits& gpu :
       {cuda::traits_of({90, 132, 232'448}, Kernels::vendor), cuda::traits_of({86, 84, 49'152})}) {
    CHECK(kernel_for(gpu, 64, 1) == CholeskyKernel::vendor_looped);
    CHECK(kernel_for(gpu, 64, 1000) == CholeskyKernel::vendor_batched);
    CHECK(kernel_for(gpu, 4096, 2) == CholeskyKernel::vendor_looped);
    CHECK_FALSE(cuda::refinement_pays(gpu, 32'768, 1));
  }
}

HOST_TEST("refinement pays for a large matrix with few right-hand sides") {
  CHECK(cuda::refinement_pays(h100, 16'384, 1));
  CHECK_FALSE(cuda::refinement_pays(h100, 6144, 1));
  CHECK_FALSE(cuda::refinement_pays(h100, 16'384, 0));
  CHECK_FALSE(cuda::refinement_pays(h100, 16'384, 64));
}

HOST_TEST("every tiled route has the alignments that its kernels need") {
  for (Index n = 129; n < 70'000; n += n / 7) {
    for (const Accuracy accuracy : {Accuracy::full, Accuracy::fast}) {
      INFO("n " << n);
      const auto route = cuda::choose_cholesky_route(h100, {n, 3, accuracy}, sizeof(float));
      CHECK((route.leading >= n && route.leading % 4 == 0));
      if (route.kernel != CholeskyKernel::panels) continue;
      CHECK((route.panel >= 64 && (route.panel & (route.panel - 1)) == 0));
      CHECK(route.panel_group % route.panel == 0);
    }
  }
}

HOST_TEST("a matrix arrives in at most six parts of whole tiles") {
  for (Index n = 4096; n < 12'000; n += 61) {
    for (const hal::Lines lines : {hal::Lines::columns, hal::Lines::rows}) {
      INFO("n " << n << ", by rows " << (lines == hal::Lines::rows));
      Index done = 0;
      for (int part = 0; part < 6 && done < n; ++part) {
        const Index next = cuda::next_uploaded_lines(h100, lines, n, done);
        CHECK((next > done && (next % 64 == 0 || next == n)));
        done = next;
      }
      CHECK(done == n);
    }
  }
}

HOST_TEST("panels never read a column that has not been uploaded") {
  for (Index n = 4097; n < 70'000; n += n / 7) {
    INFO("n " << n);
    for (Index first = 0; first < n; first += 1024) {
      const Index needed = std::min(n, first + 1024);
      for (const Index uploaded :
           {cuda::direct_upload_columns(h100, n, needed), cuda::mixed_upload_columns(h100, n, needed)}) {
        CHECK((needed <= uploaded && uploaded <= n));
      }
    }
  }
}

}  // namespace
}  // namespace gamhal::test
