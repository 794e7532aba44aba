// The choice of kernel, without a GPU.
#include <map>
#include <tuple>

#include "cuda/fp4/kernels/tiles.hpp"
#include "cuda/fp4/route.hpp"
#include "fp4/shapes.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

using cuda::choose_fp4_route;
using cuda::Fp4Kernel;

const cuda::GpuTraits hopper = cuda::traits_of({90, 132, 232'448});

HOST_TEST("only tuned Hopper leaves the portable route") {
  for (const auto format : {Fp4Format::nvfp4, Fp4Format::mxfp4}) {
    const cuda::Fp4Product product{format, 256, 4096, 1024};
    CHECK(choose_fp4_route(hopper, product).kernel == Fp4Kernel::wide);
    CHECK(choose_fp4_route(cuda::traits_of({90, 132, 232'448}, Kernels::vendor), product).kernel ==
          Fp4Kernel::portable);
    for (const int capability : {80, 89, 100, 120}) {
      CHECK(choose_fp4_route(cuda::traits_of({capability, 132, 232'448}), product).kernel == Fp4Kernel::portable);
    }
    CHECK(choose_fp4_route(hopper, {format, 4, 4096, 0}).kernel == Fp4Kernel::portable);
    CHECK(choose_fp4_route(hopper, {format, 4, 4096, 64, 1, false}).kernel == Fp4Kernel::wide);
  }
  CHECK(choose_fp4_route(hopper, {Fp4Format::mxfp4, 8, 4096, 1024}).kernel == Fp4Kernel::skinny);
}

HOST_TEST("alignment counts the pointer and every stride") {
  alignas(16) static const std::uint16_t memory[16]{};
  const auto values = DeviceView<const std::uint16_t>::row_major(memory, 4, 32, 40).batched(2, 160);
  CHECK(cuda::is_aligned(values));
  CHECK(!cuda::is_aligned(values.block(0, 4, 4, 32)));
  CHECK(!cuda::is_aligned(values.batched(2, 164)));
  CHECK(!cuda::is_aligned(DeviceView<const std::uint16_t>::row_major(memory, 4, 32, 36)));
}

HOST_TEST("the products reach every tile") {
  namespace fp4 = cuda::fp4;
  CHECK(shapes_for_every_tile().size() == fp4::dual_tiles.size() + fp4::wide_tiles.size() + fp4::skinny_tiles.size());
}

}  // namespace

std::vector<std::pair<Fp4Format, Sizes>> shapes_for_every_tile() {
  std::map<std::tuple<Fp4Format, Fp4Kernel, std::size_t>, Sizes> found;
  for (const auto format : {Fp4Format::nvfp4, Fp4Format::mxfp4}) {
    for (const Index m : {7, 15, 31, 61, 125, 253, 509, 1021, 2045}) {
      for (Index n = 27; m * n < 4'000'000; n += n / 8) {
        const Sizes sizes{m, n, m < 200 ? 1184 : 800};
        const auto route = choose_fp4_route(hopper, {format, m, n, sizes.k});
        Sizes& best = found.try_emplace({format, route.kernel, route.tile}, sizes).first->second;
        if ((m + 100) * (n + 100) < (best.m + 100) * (best.n + 100)) best = sizes;
      }
    }
  }
  std::vector<std::pair<Fp4Format, Sizes>> shapes;
  shapes.reserve(found.size());
  for (const auto& [route, sizes] : found) shapes.emplace_back(std::get<Fp4Format>(route), sizes);
  return shapes;
}

}  // namespace gamhal::test
