// Wrong arguments, and graphs.
#include <algorithm>
#include <limits>

#include "fp4/model.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

constexpr auto nvfp4 = Fp4Format::nvfp4;
constexpr auto mxfp4 = Fp4Format::mxfp4;

template <class T>
void refused(const Result<T>& result) {
  expect_error(result, Errc::invalid_argument);
}

/// Valid arguments, with M = 4, N = 6 and K = 64.
struct Arguments {
  Device& device;
  PlacedPacked a{device, random_packed(nvfp4, 4, 64, 1, 1), ScaleLayout::plain};
  PlacedPacked b{device, random_packed(nvfp4, 6, 64, 1, 2), ScaleLayout::tiled};
  PlacedPacked weights{device, random_packed(mxfp4, 6, 64, 1, 3), ScaleLayout::plain};
  Placed<std::uint16_t> values{device, random_values(6, 64, 1, 4), 0};
  Placed<std::uint16_t> c{device, 4, 6, 1, 0};
  DeviceView<std::uint16_t> rows = values.view.block(0, 0, 4, 64);
};

CONTRACT_TEST("wrong operands of a product are refused, and C is left alone") {
  Device& device = target.device;
  const Arguments good{device};
  const auto dual = [&](const Fp4Input& a, const Fp4Input& b2) {
    return nvfp4_dual_gemm(device, a, good.b.view, b2, good.c.view);
  };
  const Fp4Input a = good.a.view;
  const Fp4Input b = good.b.view;
  refused(dual({a.codes.block(0, 0, 4, 28), a.scales.block(0, 0, 4, 3)}, b));
  refused(dual({a.codes.block(0, 0, 4, 16), a.scales.block(0, 0, 4, 2)}, b));
  refused(dual({a.codes, a.scales.block(0, 0, 4, 3)}, b));
  refused(dual({a.codes, a.scales, ScaleLayout::tiled}, b));
  refused(dual({a.codes, a.scales.transposed()}, b));
  refused(dual({DeviceView<const std::uint8_t>::col_major(a.codes.data, 4, 32), a.scales}, b));
  refused(dual({a.codes, {}}, b));
  refused(dual({a.codes.block(0, 0, 4, std::numeric_limits<Index>::max()), a.scales}, b));
  refused(dual(a, a));
  refused(dual(a, {b.codes, b.scales.block(0, 0, 511, 1), b.layout}));
  refused(dual(a, {b.codes, {b.scales.data, 512, 1, 2, 1}, b.layout}));
  refused(dual(a, {b.codes.batched(2, 0), b.scales.batched(2, 0), b.layout}));
  refused(nvfp4_dual_gemm(device, a, b, b, good.c.view.transposed()));
  const auto two = DeviceMatrix<float>::create(device, 2, 1).value();
  refused(nvfp4_dual_gemm(device, a, b, b, good.c.view, {.a_scale = two}));
  refused(nvfp4_dual_gemm(device, a, b, b, good.c.view, {.b1_scale = two.view().block(0, 0, 1, 1).batched(2, 1)}));
  refused(nvfp4_dual_gemm(device, a, b, b, good.c.view, {.b2_scale = {nullptr, 1, 1, 1, 1}}));

  refused(mxfp4_gemm(device, good.rows.block(0, 0, 4, 48), good.weights.view, good.c.view));
  refused(mxfp4_gemm(device, good.values.view, good.weights.view, good.c.view));
  refused(mxfp4_gemm(device, good.rows, b, good.c.view));
  refused(mxfp4_gemm(device, good.rows, good.weights.view, good.rows.block(0, 0, 4, 6)));
  const Halves c = good.c.fetch(device);
  expect(std::ranges::count(c.elements(), 0xffff) == c.size(), "C is untouched");
  CHECK(dual(a, b));
  CHECK(mxfp4_gemm(device, good.rows, good.weights.view, good.c.view));
}

CONTRACT_TEST("wrong arguments of a conversion are refused") {
  Device& device = target.device;
  const Arguments good{device};
  const Fp4Output packed = good.weights.view;
  refused(mxfp4_quantize(device, good.rows, packed));
  refused(mxfp4_quantize(device, good.values.view.block(0, 0, 6, 48), packed));
  refused(mxfp4_quantize(device, good.values.view, {packed.codes, packed.codes.block(0, 0, 6, 2)}));
  refused(fp4_dequantize(device, nvfp4, packed, good.values.view));
  refused(fp4_dequantize(device, mxfp4, packed, good.rows));
  refused(tile_scales(device, mxfp4, packed.scales, good.b.view.scales));
  refused(untile_scales(device, mxfp4, good.b.view.scales, packed.scales));
  refused(tiled_scale_bytes(nvfp4, 4, 24));
  refused(tiled_scale_bytes(nvfp4, -1, 32));
  refused(tiled_scale_bytes(mxfp4, std::numeric_limits<Index>::max(), 32));
  CHECK(mxfp4_quantize(device, good.values.view, packed));
  CHECK(tile_scales(device, nvfp4, packed.scales, good.b.view.scales));
}

CUDA_TEST("a conversion replays from a graph, and a product refuses the capture") {
  if (on_emulator()) skip("the emulator has no graphs");
  Device& device = target.device;
  const Arguments good{device};
  const auto replay = capture(device.stream(), [&] {
    refused(nvfp4_dual_gemm(device, good.a.view, good.b.view, good.b.view, good.c.view));
    refused(mxfp4_gemm(device, good.rows, good.weights.view, good.c.view));
    mxfp4_quantize(device, good.values.view, good.weights.view).value();
  });
  replay();
  const Packed expected = quantized(good.values.fetch(device));
  const Bytes actual = good.weights.codes.fetch(device);
  expect(std::ranges::equal(actual.elements(), expected.codes.elements()), "the codes");
}

}  // namespace
}  // namespace gamhal::test
