// The choice of kernels and workspace for a model matrix, without a GPU.
#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/model_matrix/route.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

const cuda::GpuTraits hopper = cuda::traits_of({90, 132, 232'448});

HOST_TEST("the tuned model matrix kernels run where fp64 is fast, and fill the GPU") {
  CHECK(cuda::choose_model_matrix_route(hopper, 1000, 50).tuned);
  CHECK(!cuda::choose_model_matrix_route(cuda::traits_of({90, 132, 232'448}, Kernels::vendor), 1000, 50).tuned);
  CHECK(!cuda::choose_model_matrix_route(cuda::traits_of({90, 78, 232'448, 32}), 1000, 50).tuned);
  const auto a100 = cuda::choose_model_matrix_route(cuda::traits_of({80, 108, 166'912}), 1000, 50);
  CHECK((a100.tuned && !a100.deep_ring && !a100.loader_warps));
  const auto b200 = cuda::choose_model_matrix_route(cuda::traits_of({100, 148, 232'448}), 1000, 50);
  CHECK((b200.tuned && b200.deep_ring && !b200.loader_warps));
  CHECK(cuda::choose_model_matrix_route(hopper, 1, 1).gram_splits == 1);
  for (const Index p : {1, 64, 100, 256, 500, 1024, 4096}) {
    const Index blocks = cuda::choose_model_matrix_route(hopper, 1000000, p).gram_splits * cuda::gram::tasks(p);
    CHECK(100 * blocks >= 95 * cuda::round_up(blocks, hopper.multiprocessors));
  }
}

HOST_TEST("the workspace of a model matrix does not grow with its rows") {
  for (const Kernels kernels : {Kernels::tuned, Kernels::vendor}) {
    for (const Index p : {1, 256, 4096, 20000}) {
      const auto route =
          cuda::choose_model_matrix_route(cuda::traits_of({90, 132, 232'448}, kernels), Index{1} << 32, p);
      CHECK(route.workspace_elements <= (Index{1} << 25) + (p + 64) * (p + 64));
    }
  }
}

}  // namespace
}  // namespace gamhal::test
